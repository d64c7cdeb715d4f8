from ..streams.live.messages import ADDRESS


def monitor(address: str = ADDRESS, /, *, listen: str = "127.0.0.1:8000") -> None:
    """Show a running service on a web page.

    Args:
        address: Where the service publishes.
        listen: The page's HOST:PORT. Anyone who can reach it can watch.
    """
    from ..monitor.server import run_monitor

    run_monitor(address, listen, ready=lambda url: print(f"Showing {address} at {url}", flush=True))
