"""A temperature folded into the weights, so that whatever plays them plays at that temperature."""

import math

from sparring.agents.weights import Arrays, PolicySpec


def tempered(policy_spec: PolicySpec, weights: Arrays, temperature: float) -> Arrays:
    """Logits are divided by the temperature, and a Gaussian's variance is multiplied by it."""
    arrays = {name: array.copy() for name, array in weights.items()}
    widening = math.log(temperature) / 2
    for role in policy_spec.spec.roles:
        actor, choices = f"{role.name}/actor", role.action.choices
        arrays[f"{actor}/head/weight"][:, :choices] /= temperature
        arrays[f"{actor}/head/bias"][:choices] /= temperature
        if (per_logit := f"{role.name}/value/per_logit") in arrays:
            arrays[per_logit] *= temperature
        if f"{actor}/log_std" in arrays:
            arrays[f"{actor}/log_std"] += widening
        else:  # squashed: the head's last outputs are the log standard deviations
            arrays[f"{actor}/head/bias"][choices + len(role.action.bounds) :] += widening
    return arrays
