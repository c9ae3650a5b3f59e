"""An additive base, a tracker of its recent errors, and a learner of what both leave."""
