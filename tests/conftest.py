import os
from pathlib import Path

import pytest
from hypothesis import Phase, settings

# Shrinking a failure would clean strain hundreds of times.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data, which is not part of the repository."""
    folder = Path(os.environ.get("GWSIFT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"needs real detector data in {folder} (or set GWSIFT_DATA)")
    return folder
