"""Work done in a live sandbox: by a headless assistant, or by an ORS client."""
