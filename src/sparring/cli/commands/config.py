"""`config`."""

import sys

from sparring.cli.flags import flag_layer
from sparring.training.config import config_yaml
from sparring.training.placement import claim_cores, devices_wanted
from sparring.training.reading import argument_layer
from sparring.training.resolve import resolve, source_layer


def config(source: str, settings: list[str], **flags: str | None) -> None:
    layers = [source_layer(source), argument_layer(settings), flag_layer(**flags)]
    claim_cores(devices_wanted(layers))
    resolved = resolve(layers)
    # A config file is UTF-8 whatever the locale.
    sys.stdout.buffer.write(config_yaml(resolved.config).encode())
    sys.stdout.buffer.flush()
