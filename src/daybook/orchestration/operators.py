"""The tasks of the daily DAG: thin callers of landing and of the build."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import AssetAlias, BaseSensorOperator, Connection, Context
from airflow.sdk.exceptions import (
    AirflowFailException,
    AirflowNotFoundException,
    AirflowSkipException,
)
from cosmos import DbtBuildLocalOperator, InvocationMode, ProfileConfig

from daybook.days import DayRange, now, parse_day
from daybook.errors import DaybookError, SourceError, UsageError
from daybook.orchestration.assets import WAREHOUSE, table_asset
from daybook.orchestration.plugin import BACKFILL_KEY
from daybook.orchestration.run_days import is_newest_scheduled, run_days
from daybook.sources.secrets import Credentials
from daybook.warehouse.dbt import INTERVAL_VARS, TARGET, Call, Dbt
from daybook.warehouse.project import project_settings
from daybook.workspace import Workspace

if TYPE_CHECKING:
    from airflow.sdk.types import DagRunProtocol

_TABLES = AssetAlias("daybook_tables")


def macros(workspace: Workspace) -> dict[str, Callable[..., Any]]:
    def days_of(run: "DagRunProtocol") -> DayRange:
        with _no_retry_for(UsageError):
            return run_days(workspace.calendar, run)

    return {"run_days": days_of}


class LandSensor(BaseSensorOperator):
    """Lands one source. A scheduled run waits for it, but no longer than its `wait_hours`."""

    def __init__(self, *, workspace: Workspace, source: str, **kwargs: Any) -> None:
        # The deadline is measured from the day's end, so the sensor's own must never come first.
        defaults: Any = {"mode": "reschedule", "poke_interval": 300, "timeout": timedelta(days=8)}
        super().__init__(**defaults | kwargs)
        self.workspace, self.source = workspace, source

    def poke(self, context: Context) -> bool:
        from daybook.raw.land import awaited, land
        from daybook.raw.land_fetches import Ask
        from daybook.runs import healing

        calendar, run = self.workspace.calendar, context["dag_run"]
        with _no_retry_for(UsageError):
            days = run_days(calendar, run)
            ask, heals = Ask(days, _connection), is_newest_scheduled(calendar, run)
            with _timed(self.workspace, days, self.task_id, heals):
                ask = healing(self.workspace, ask) if heals else ask
                problems = land(self.workspace, self.source, ask)
        if problems:
            may_pass = any(isinstance(problem, SourceError) for problem in problems)
            raise (SourceError if may_pass else AirflowFailException)(
                "\n\n".join(map(str, problems))
            )

        wait = timedelta(hours=self.workspace.sources[self.source].wait_hours)
        deadline = calendar.end_of(days.last) + wait
        may_wait = run.run_type == "scheduled" and days and now() < deadline
        if may_wait and (reason := awaited(self.workspace, self.source, days.last)):
            self.log.info("Waiting for %s until %s: %s", days.last, deadline, reason)
            return False
        return True


class BuildOperator(DbtBuildLocalOperator):  # type: ignore[misc]
    """Daybook's build, with Cosmos making the dbt calls."""

    def __init__(self, *, workspace: Workspace, **kwargs: Any) -> None:
        project = workspace.dbt_project
        profile = ProfileConfig(
            profile_name=project_settings(workspace)["profile"],
            target_name=TARGET,
            profiles_yml_filepath=project / "profiles.yml",
        )
        defaults = {
            "project_dir": str(project),
            "profile_config": profile,
            "invocation_mode": InvocationMode.DBT_RUNNER,
            "install_deps": False,
            "should_store_compiled_sql": False,
            # Cosmos would announce tables before they are published.
            "emit_datasets": False,
        }
        kwargs["outlets"] = [WAREHOUSE, _TABLES, *kwargs.get("outlets", ())]
        super().__init__(**defaults | kwargs)
        self.workspace = workspace
        if self.select or self.exclude or self.selector or self.models or self.full_refresh:
            raise UsageError("`build` publishes all models together, so it takes no selection.")

    def execute(self, context: Context, **kwargs: Any) -> None:
        from daybook.runs import check
        from daybook.warehouse.build import build
        from daybook.warehouse.plan import Scope
        from daybook.warehouse.versions import Run

        def through_cosmos(call: Call) -> Any:
            self._call, self.vars = call, call.vars
            return self.build_and_run_cmd(context, cmd_flags=self.add_cmd_flags())

        run, given = context["dag_run"], dict(self.vars or {})
        dbt = Dbt(through_cosmos, {k: v for k, v in given.items() if k not in INTERVAL_VARS})
        with _no_retry_for(UsageError):
            days = DayRange(*(parse_day(str(given.get(name)), name) for name in INTERVAL_VARS[:2]))
            heals = is_newest_scheduled(self.workspace.calendar, run)
            backfill = (run.conf or {}).get(BACKFILL_KEY) if run.run_type == "backfill" else None
            with _timed(self.workspace, days, "build", heals):
                outcome = build(
                    self.workspace,
                    Scope(days, heal_before=days.end if heals else date.min),
                    dbt,
                    Run(run.run_id, str(backfill) if backfill else None),
                )
        with _no_retry_for(DaybookError):
            check(outcome)
        if outcome.version is None:
            raise AirflowSkipException("No day has ended or changed since the last run.")

        news: dict[str, Any] = {
            "version": outcome.version.id,
            "days": sorted(map(str, outcome.days)),
        }
        context["outlet_events"][WAREHOUSE].extra = news
        for model in outcome.models:
            context["outlet_events"][_TABLES].add(table_asset(model), extra=news)

    def run_dbt_runner(self, command: list[str], env: dict[str, str], **_: Any) -> Any:
        """Run Cosmos's command in the project itself, where dbt need not parse it again."""
        from cosmos.dbt.project import environ

        with environ(env):
            return self._call.invoke([*command[1:], *self._call.flags])

    def handle_exception_dbt_runner(self, result: Any) -> None:
        """The build reads the results itself, to show the rows that failed."""

    def calculate_openlineage_events_completes(self, *args: Any, **kwargs: Any) -> bool:
        """Lineage would describe a draft, which may never be published."""
        return False


def _timed(
    workspace: Workspace, days: DayRange, task: str, is_daily: bool
) -> AbstractContextManager[None]:
    from daybook.report.alerts import timed

    is_watched = is_daily and days and workspace.config.notify.url
    return timed(workspace, days.last, task) if is_watched else nullcontext()


def _connection(name: str) -> Credentials:
    try:
        found = Connection.get(name)
    except AirflowNotFoundException:
        raise UsageError(f'Airflow has no connection "{name}".') from None
    address = found.conn_type, found.host, found.port, found.schema
    return Credentials(*address, found.login, found.password, found.extra_dejson)


@contextmanager
def _no_retry_for(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise AirflowFailException(str(error)) from None
