"""Why a fit differs from R's: the usual slips of a port, each confirmed by a refit."""
