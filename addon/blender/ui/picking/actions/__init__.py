"""What a click does: a module for each row of `settings.ACTIONS`, with its `ACTION`."""
