"""How likely an exact pattern between two columns would be if one of them were shuffled."""

import numpy as np
from scipy.special import gammaln, logsumexp

from causynth.records import Array

MAX_LOG_CHANCE = np.log(1e-5)
"""A pattern counts only if it is less likely than this. Every pair of columns is tried, and an
accident would be imposed on all synthetic rows. The price is that tiny tables show few patterns."""


def log_chance_of_function(keys: Array, results: Array) -> float:
    """That independent results are constant within each key: Πₖ Σⱼ pⱼ^nₖ.

    Key k has nₖ rows, and result j a share pⱼ of all rows. Both come as codes from 0.
    """
    key_sizes = np.bincount(keys)
    result_sizes = np.bincount(results)
    log_shares = np.log(result_sizes[result_sizes > 0] / len(results))
    log_powers = np.outer(key_sizes[key_sizes > 0], log_shares)
    return float(logsumexp(log_powers, axis=1).sum())


def log_chance_of_runs(sizes: Array) -> float:
    """That n shuffled rows fall into one run for each of their k levels: k! Πⱼ nⱼ! / n!."""
    log_orders_of_runs = gammaln(len(sizes) + 1)
    log_orders_within_runs = gammaln(sizes + 1).sum()
    log_all_orders = gammaln(sizes.sum() + 1)
    return float(log_orders_of_runs + log_orders_within_runs - log_all_orders)
