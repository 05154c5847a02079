import numpy as np

from csw_ner import Vectors
from csw_ner.networks.words import SHAPE_WIDTH, word_shapes


def test_shapes_tell_case_its_share_of_the_sentence_and_which_form_is_commoner():
    vectors = Vectors(["casa", "Messi", "Casa", "messi"], np.arange(4), np.eye(4))
    shapes = word_shapes(["messi", "CASA", "iPad"], np.array([0, 1, 2, 1]), np.array([3, 1]), vectors)
    assert shapes.shape == (4, SHAPE_WIDTH)
    assert shapes[:3, :4].tolist() == [[0, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1]]
    assert shapes[:, 9].tolist() == [1, 0, 0, 0]
    np.testing.assert_allclose(shapes[:, 10], [1 / 3, 1 / 3, 1 / 3, 1])
