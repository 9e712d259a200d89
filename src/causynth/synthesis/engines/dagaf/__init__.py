"""DAGAF's second step (section 5.1.3 of the thesis) as an engine: a small generator for each node.

Step 1's networks are fitted under the plan's parent mask. Their first layers are then frozen, and
the rest is trained against the critic on whole rows, drawn ancestrally.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit, ndtri, softmax

from causynth.adversarial.layers import one_torch_thread
from causynth.adversarial.training import Trainer, TrainingOptions, progress
from causynth.data.encoding import Encoder, design_matrix
from causynth.devices import torch_device
from causynth.records import Array, Record
from causynth.synthesis.engines.base import CategoryMechanism, FitRequest
from causynth.synthesis.engines.calibrated import Calibrated
from causynth.synthesis.engines.dagaf.generators import Generators
from causynth.synthesis.engines.dagaf.node import LOG_SCALE_LIMITS, SIGMOID_UNITS, NodeGenerator
from causynth.synthesis.engines.shapes import NORMAL_SCORES

LIKELIHOOD_RATE_FACTOR = 2
"""Step 1 has only one round in which to converge, so it takes this times `learning_rate`."""
ADVERSARIAL_RATE_FACTOR = 0.02
"""Step 2 takes this times `learning_rate`. It refines a fit, which large steps would undo."""
ADVERSARIAL_STEP_DIVISOR = 10
"""A round of step 2 takes `steps` over this. Shorter rounds give more states to choose from."""
MAX_ADVERSARIAL_ROUNDS = 5
MAX_ROUNDS_WITHOUT_GAIN = 2
"""Both trade time against the chance of a better round. A worse one is never kept."""


class Options(TrainingOptions):
    pass


def prepare(options: Options) -> None:
    torch_device(options.device)


class Network(Record):
    """A trained `NodeGenerator`'s weights. Drawing needs no torch."""

    inputs: list[Encoder]
    first: Array
    bias: Array
    second: Array
    last_bias: Array

    def __call__(self, x: Array) -> Array:
        features = design_matrix(self.inputs, x)
        # Without parents the first layer is empty, and JSON does not keep its shape.
        first = self.first.reshape(features.shape[1], len(self.bias))
        layer = features @ first + self.bias
        sigmoids = expit(layer[:, :SIGMOID_UNITS]) - 0.5
        linear_units = layer[:, SIGMOID_UNITS:]
        units = np.hstack([sigmoids, linear_units])
        return units @ self.second + self.last_bias


class Number(Calibrated):
    """Its score is mean + scale × noise, where the network gives the first two.

    The warp takes the score to the column's own distribution, unless that is a normal one.
    """

    network: Network
    target: Encoder
    residuals: Array
    """The noise's quantiles, at the normal scores `NORMAL_SCORES`."""

    def unwarped(self, x: Array, noise: Array) -> Array:
        mean, log_scale = self.network(x).T
        scale = np.exp(log_scale.clip(*LOG_SCALE_LIMITS))
        residuals = np.interp(ndtri(noise), NORMAL_SCORES, self.residuals)
        standard_scores = mean + scale * residuals
        return self.target.mean + self.target.spread * standard_scores

    def describe(self) -> list[str]:
        if not self.network.inputs:
            note = "DAGAF, with a learned mean, scale and shape."
        else:
            note = "DAGAF, with a small network of the parents for the mean and the scale."
        return [note, *super().describe()]


class Category(CategoryMechanism):
    network: Network

    def probabilities(self, x: Array) -> Array:
        return softmax(self.network(x), axis=1)

    def describe(self) -> list[str]:
        if not self.network.inputs:
            return ["DAGAF, with a learned share for each level."]
        return ["DAGAF, with a small network of the parents for each level's chance."]


def fit(requests: Sequence[FitRequest], options: Options) -> list[Number | Category]:
    if not requests:
        return []
    device = torch_device(options.device)
    rng = torch.Generator(device).manual_seed(requests[0].seed)
    with one_torch_thread():
        generators = Generators(requests, rng)
        _train_by_likelihood(generators, options)
        generators.transfer()
        if options.adversarial:
            _train_against_critic(generators, options)
    return list(map(_mechanism, generators.nodes, requests))


def _train_by_likelihood(generators: Generators, options: Options) -> None:
    """Step 1."""
    trainer = Trainer(generators, options, generators.rng, "DAGAF")
    trainer.train_round(options.steps, LIKELIHOOD_RATE_FACTOR * options.learning_rate)


def _train_against_critic(generators: Generators, options: Options) -> None:
    """Step 2. It keeps the weights whose rows are closest to the real ones, even step 1's."""
    trainer = Trainer(generators, options, generators.rng, "DAGAF")
    steps = math.ceil(options.steps / ADVERSARIAL_STEP_DIVISOR)
    rate = ADVERSARIAL_RATE_FACTOR * options.learning_rate

    best_round = 0
    best_distance = generators.moment_distance()
    best_weights = generators.snapshot()
    for this_round in range(1, MAX_ADVERSARIAL_ROUNDS + 1):
        trainer.train_round(steps, rate, steps_per_critic_step=1)
        distance = generators.moment_distance()
        progress.info(f"DAGAF: generator round {this_round}, distance {distance:.4f}")
        if distance < best_distance:
            best_round = this_round
            best_distance = distance
            best_weights = generators.snapshot()
        if this_round - best_round == MAX_ROUNDS_WITHOUT_GAIN:
            break
    generators.load_state_dict(best_weights)


def _mechanism(node: NodeGenerator, request: FitRequest) -> Number | Category:
    network = Network(
        inputs=node.parent_encoders,
        first=_array(node.first),
        bias=_array(node.bias),
        second=_array(node.second),
        last_bias=_array(node.last_bias),
    )
    if node.part.is_state:
        return Category(network=network)
    number = Number(
        network=network, target=Encoder.fit(request.y), residuals=_array(node.noise_quantiles())
    )
    return number.calibrated(request)


def _array(weights: torch.Tensor) -> Array:
    return weights.detach().cpu().numpy()
