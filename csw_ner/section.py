"""What every table of a recipe shares: no unknown keys, and no changes once it is made."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Dropout = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
