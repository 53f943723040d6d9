"""Curator's recipes across kill -9 of the leader. The scenarios are in java/Recipes.java."""

import pytest


@pytest.mark.parametrize(
    "recipe",
    ["mutex", "leaderLatch", "atomicLong", "cache", "persistentNode", "ensembleTracker"],
)
def test_recipe_survives_the_leader(recipe, scenarios, ensemble):
    scenarios.run(f"Recipes.{recipe}", ensemble)
