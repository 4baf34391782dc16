"""`config`."""

import sys

from sparring.cli.flags import flag_layer
from sparring.config.placement import devices_wanted
from sparring.config.reading import argument_layer
from sparring.config.resolve import resolve, source_layer
from sparring.config.schema import config_yaml
from sparring.training.device.placement import claim_cores


def config(source: str, settings: list[str], **flags: str | None) -> None:
    layers = [source_layer(source), argument_layer(settings), flag_layer(**flags)]
    claim_cores(devices_wanted(layers))
    resolved = resolve(layers)
    # A config file is UTF-8 whatever the locale.
    sys.stdout.buffer.write(config_yaml(resolved.config).encode())
    sys.stdout.buffer.flush()
