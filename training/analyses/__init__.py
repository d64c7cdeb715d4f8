"""The analyses of Kardan et al. (2015) and Cole et al. (2021)."""
