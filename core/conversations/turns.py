def conclude(run_id: int) -> None:
    pass
