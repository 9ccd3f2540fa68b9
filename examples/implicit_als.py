"""The `implicit` library's ALS as a back end:

mira run --plugin implicit_als.py --set recommender.backend=implicit-als
"""

from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

from mira.plugins import BACKENDS, FactorModel, Field, Settings


class AlsSettings(Settings):
    """The settings of `implicit-als`."""

    rank: int = Field(16, ge=1, le=1024)
    """Factors per user and item."""
    regularisation: float = Field(10.0, ge=0)
    """The penalty on their squares."""


@BACKENDS.register("implicit-als", AlsSettings)
class ImplicitAls(FactorModel):
    """Alternating least squares from `implicit`. Ratings under the middle count against an item."""

    def fit(self, ratings):
        """Return the users' and the items' vectors."""
        confidence = 4 * ratings.scale.valence(ratings.values)
        shape = ratings.n_users, ratings.n_items
        matrix = csr_matrix((confidence, (ratings.users, ratings.items)), shape)
        matrix.eliminate_zeros()
        rank, penalty = self.settings.rank, self.settings.regularisation
        model = AlternatingLeastSquares(rank, penalty, num_threads=1, random_state=self.seed)
        model.fit(matrix, show_progress=False)
        return model.user_factors, model.item_factors
