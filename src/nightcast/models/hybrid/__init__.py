"""An additive model, a regression on its recent residuals, and trees or a network on the rest."""
