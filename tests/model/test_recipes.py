import pytest

from csw_ner import InputError, load_recipe, save_recipe
from csw_ner.model.recipe import built_in_recipes, parse_assignments


@pytest.mark.parametrize("name", built_in_recipes())
def test_a_saved_recipe_loads_as_it_was(tmp_path, name):
    save_recipe(load_recipe(name), tmp_path / "recipe.toml")
    assert load_recipe(tmp_path / "recipe.toml") == load_recipe(name)


def test_the_baseline_differs_only_in_having_no_gazetteer():
    assert load_recipe("gazetteer-moe", {"members.fusion": "none", "members.stage_one_epochs": 0}) == load_recipe(
        "xlmr"
    )


def test_dotted_keys_reach_one_member_or_all():
    assignments = ["members.epochs=2", "members.1.epochs=3", "resources.vectors=2018", 'resources.gazetteers=["a"]']
    recipe = load_recipe("calcs2018", parse_assignments(assignments))
    assert [member.epochs for member in recipe.members] == [2, 3, 2]
    assert (recipe.resources.vectors, recipe.resources.gazetteers) == ("2018", ["a"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"members.epoch": 2}, "Unknown recipe key 'members.epoch'. Did you mean 'members.epochs'"),
        ({"epochs": 2}, "Did you mean 'members.epochs'"),
        ({"members.3.epochs": 2}, "Unknown recipe key"),
        ({"members.0.output_dropout": 1.5}, "members.0.output_dropout: .* less than 1, not 1.5"),
        ({"members.learning_rate": "nan"}, "finite"),
        ({"resources.vectors": ""}, "needs resources.vectors"),
        ({"members.0.dense_units": 7}, "decoder.combine=concatenate"),
    ],
)
def test_wrong_keys_and_values_are_named(overrides, message):
    with pytest.raises(InputError, match=message):
        load_recipe("calcs2018", overrides)


def test_an_unknown_key_in_a_file_is_named(file_of):
    with pytest.raises(InputError, match=r"unknown recipe key 'members.0.poolng'. Did you mean 'pooling'"):
        load_recipe(file_of('\ufeff[[members]]\r\nnetwork = "gated"\r\nword_dim = 4\r\npoolng = "max"\r\n'))
