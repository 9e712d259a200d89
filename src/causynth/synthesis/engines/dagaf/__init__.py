"""DAGAF's second step (section 5.1.3 of the thesis) as an engine: one small generator for each node.

Step 1's networks are fitted under the plan's parent mask. Their first layers are then frozen, and the
rest is trained against the critic on whole rows, drawn ancestrally.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit, ndtri, softmax

from causynth.adversarial.layers import one_torch_thread
from causynth.adversarial.training import Trainer, TrainingOptions, progress
from causynth.data.encoding import Encoder
from causynth.devices import torch_device
from causynth.records import Array, Record
from causynth.synthesis.engines.base import CategoryMechanism, FitRequest, NumberMechanism
from causynth.synthesis.engines.dagaf.generators import Generators, NodeGenerator
from causynth.synthesis.engines.shapes import SCORES

ADVERSARIAL_ROUNDS = 5
ADVERSARIAL_RATE = 0.02
"""As a share of step 1's learning rate."""


class Options(TrainingOptions):
    pass


def prepare(options: Options) -> None:
    torch_device(options.device)


class Network(Record):
    """A trained generator's weights. Drawing needs no torch."""

    inputs: list[Encoder]
    first: Array
    bias: Array
    second: Array
    last_bias: Array

    def __call__(self, x: Array) -> Array:
        features = np.hstack(
            [
                x[:, :0],
                *(each.encode(values) for each, values in zip(self.inputs, x.T, strict=True)),
            ]
        )
        layer = features @ self.first.reshape(features.shape[1], len(self.second)) + self.bias
        return (
            np.hstack(
                [expit(layer[:, : NodeGenerator.HIDDEN]) - 0.5, layer[:, NodeGenerator.HIDDEN :]]
            )
            @ self.second
            + self.last_bias
        )


class Number(NumberMechanism):
    network: Network
    target: Encoder
    residuals: Array

    def draw(self, x: Array, noise: Array) -> Array:
        mean, log_scale = self.network(x).T
        drawn = mean + np.exp(log_scale.clip(*NodeGenerator.LOG_SCALES)) * np.interp(
            ndtri(noise), SCORES, self.residuals
        )
        return self.target.mean + self.target.spread * drawn


class Category(CategoryMechanism):
    network: Network

    def probabilities(self, x: Array) -> Array:
        return softmax(self.network(x), axis=1)


def fit(requests: Sequence[FitRequest], options: Options) -> list[Number | Category]:
    if not requests:
        return []
    rng = torch.Generator(torch_device(options.device)).manual_seed(requests[0].seed)
    with one_torch_thread():
        generators = Generators(requests, rng)
        step_one = Trainer(
            generators, generators.data, options.model_copy(update={"adversarial": 0}), rng, "DAGAF"
        )
        step_one.round(options.steps, 2 * options.learning_rate)
        generators.transfer()
        if options.adversarial:
            _train_against_critic(
                generators, Trainer(generators, generators.data, options, rng, "DAGAF")
            )
    return [_mechanism(node) for node in generators.nodes]


def _train_against_critic(generators: Generators, trainer: Trainer) -> None:
    """Keep the round whose rows are closest to the real ones, and stop once two rounds fail to beat it."""
    least, best, idle = generators.distance(), generators.snapshot(), 0
    for number in range(ADVERSARIAL_ROUNDS):
        trainer.round(
            -(-trainer.options.steps // 10),
            ADVERSARIAL_RATE * trainer.options.learning_rate,
            critic_every=1,
            patient=True,
        )
        distance, idle = generators.distance(), idle + 1
        progress.info(f"DAGAF: generator round {number + 1}, distance {distance:.4f}")
        if distance < least:
            least, best, idle = distance, generators.snapshot(), 0
        if idle == 2:
            break
    generators.load_state_dict(best)


def _mechanism(node: NodeGenerator) -> Number | Category:
    weights = {
        name: getattr(node, name).detach().cpu().numpy()
        for name in ("first", "bias", "second", "last_bias")
    }
    network = Network(inputs=node.inputs, **weights)
    if node.request.target.levels:
        return Category(network=network)
    return Number(
        network=network, target=node.target, residuals=node.residuals().detach().cpu().numpy()
    )
