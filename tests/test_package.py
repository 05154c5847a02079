import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from csw_ner.model import recipe as schema
from csw_ner.networks.feature_crf import FeatureCrfConfig
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.moe.config import MoeConfig


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, csw_ner.cli; print(*sorted({'numpy', 'tensorflow', 'pydantic'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""


@pytest.mark.end_to_end
def test_many_members_start_and_compile_in_silence():
    script = """
from csw_ner.runtime import start_tensorflow
tf = start_tensorflow()
for _ in range(8):
    tf.function(lambda: 1, autograph=False)()
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF")}
    assert subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT, env=environment) == b""


@pytest.mark.end_to_end
def test_a_processor_with_avx2_alone_gets_onednn_without_fusion():
    script = """
from csw_ner import runtime
runtime._processor_has = {"avx2"}.__contains__
tf = runtime.start_tensorflow()
from tensorflow.python.framework.test_util import IsMklEnabled
print(IsMklEnabled(), tf.config.optimizer.get_experimental_options()["remapping"])
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"True", b"False"]


@pytest.mark.parametrize(
    "path", ["", ".benchmark", ".layers", ".networks", ".ports", ".queries", ".search", ".submissions"]
)
def test_every_public_name_exists_and_has_an_example(path):
    module = import_module(f"csw_ner{path}")
    public = [getattr(module, name) for name in module.__all__]
    assert [thing.__name__ for thing in public] == list(module.__all__) != []
    assert [thing.__name__ for thing in public if "Example:" not in thing.__doc__] == []


def test_every_link_in_the_docs_leads_to_a_file():
    root = Path(__file__).parent.parent
    for page in [root / "README.md", *root.glob("[de]*/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_every_recipe_key_is_in_the_manual():
    documented = set(re.findall(r"`(?:\w+\.)?(\w+)`", (Path(__file__).parent.parent / "docs/recipes.md").read_text()))
    sections = (
        schema.Recipe,
        schema.Text,
        schema.ResourceNames,
        GatedConfig,
        MoeConfig,
        FeatureCrfConfig,
        schema.DecoderConfig,
        schema.TeacherConfig,
        schema.PretrainingConfig,
        schema.ScoutConfig,
    )
    assert {key for section in sections for key in section.model_fields} - documented == {"resources"}


@pytest.mark.end_to_end
def test_another_keras_backend_in_the_shell_changes_nothing():
    script = "import csw_ner.layers, keras; print(keras.backend.backend())"
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"KERAS_BACKEND": "torch"}).strip()
        == b"tensorflow"
    )


@pytest.mark.parametrize("name", ["LICENSE", "NOTICE"])
def test_the_tagging_package_has_the_same_terms(name):
    root = Path(__file__).parent.parent
    assert (root / "packaging/tagging" / name).read_bytes() == (root / name).read_bytes()
