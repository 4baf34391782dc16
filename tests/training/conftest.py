from tests.shared_programs import shared_programs  # noqa: F401
