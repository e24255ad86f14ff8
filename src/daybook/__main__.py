"""The program. It lives for seconds, and most of its objects are modules and classes."""

import gc


def main() -> None:
    # Python would search them for garbage hundreds of times while importing dbt, and once more
    # at exit, which takes a sixth of a short build.
    gc.set_threshold(500_000)
    from daybook.cli import app

    try:
        app.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
