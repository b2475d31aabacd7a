"""Stand-ins for the habits of other sandboxes: runners around bubblewrap, and providers."""

from ..processes import program

FINDS_THE_WORKSPACE = 'for word; do [ "$last" != --bind ] || workspace=$word; last=$word; done'
DROPS_THE_PROFILE = 'until [ "$1" = -- ]; do shift; done; shift'

CANNOT_START = [
    {
        "id": "sandbox",
        "config": {"runnerCommand": ["/bin/false"], "runnerFailureSignatures": ["runner: "]},
    }
]
WITHOUT_DSHS_OWN = [{"id": "sandbox", "disabled": True}]


def is_confined(dsh):
    [worker] = dsh.workers()
    return worker.parent().name() == "bwrap"


def with_runner(folder, script):
    """Rows for a sandbox whose program does this, and is bubblewrap otherwise."""
    runner = program(folder / "runner", f'{FINDS_THE_WORKSPACE}\n{script}\nexec bwrap "$@"')
    config = {"runnerCommand": [str(runner)], "runnerFailureSignatures": ["bwrap: "]}
    return [{"id": "sandbox", "config": config}]


def adding(options):
    """A runner's script, which gives bubblewrap these after DSH's own."""
    at_the_end = f'[ "$word" != -- ] || set -- "$@" {options}'
    return f'for word; do shift; {at_the_end}; set -- "$@" "$word"; done'


def provider_that(first):
    """A plugin that has DSH's own provider run this JavaScript before each answer."""
    return f"""ctx.inject(['sandbox'], ({{ sandbox }}) =>
      patch(sandbox.constructor.prototype, 'confine', (confine) =>
        async function (argv, policy) {{ {first}; return confine.call(this, argv, policy) }}))"""
