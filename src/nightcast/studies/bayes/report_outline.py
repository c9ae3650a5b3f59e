"""The Bayesian analysis' section of the report."""

from nightcast.report.outline import Slot
from nightcast.studies.bayes import report_posterior as posterior
from nightcast.studies.bayes import report_sampler as sampler

FINDING = Slot("Result", posterior.finding)
SLOTS = (
    Slot("Estimates", posterior.estimates),
    Slot("Priors", posterior.priors),
    Slot("Prior predictive check", posterior.prior_predictive, "half"),
    Slot("Forest plot", posterior.forest, "half"),
    Slot("Posterior densities", sampler.densities),
    Slot("Sensitivity to the prior", posterior.sensitivity),
    Slot("Sequential updating", posterior.sequential),
    Slot("Traces", sampler.traces),
    Slot("Ranks", sampler.ranks),
    Slot("Autocorrelation", sampler.autocorrelations),
)
