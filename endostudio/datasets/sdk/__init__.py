"""The paths that the stock `label-studio-sdk` client calls, on the same services as our API."""
