"""The `analysis` section: settings of the Bayesian analysis."""

from nightcast.config.section import Section


class Analysis(Section):
    pass
