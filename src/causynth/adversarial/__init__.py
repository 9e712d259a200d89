"""What the thesis's three models share: one critic, one set of losses and one training loop."""
