# shellcheck shell=bash
# What `build` and `python` share.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=$project/.ci/cache/wine
wine=$cache/root/usr/lib/wine/wine64
venv='C:\Python 环境'

export WINEPREFIX=$cache/prefix WINEARCH=win64 WINEDEBUG=-all WINESERVER=$cache/root/usr/lib/wine/wineserver64
export WINEDLLOVERRIDES="mshtml,winemenubuilder.exe,winedbg.exe=" WINEPATH='C:\Program Files\PowerShell\7'
export LANG=C.UTF-8 LC_ALL=C.UTF-8 NO_PROXY=127.0.0.1 DSH_HOME='C:\scratch-home' DSH_TELEMETRY_DISABLED=1
export POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off DOTNET_CLI_TELEMETRY_OPTOUT=1
export RETRY_NOOP_TEST_SHARE='\\nas\share'
unset DISPLAY PYTEST_DEBUG_TEMPROOT NODE_COMPILE_CACHE PYTHONDONTWRITEBYTECODE

# Apart from any command, since wine's services would inherit its output and hold that pipe open.
boot() {
  trap '"$WINESERVER" -k || true' EXIT
  mkdir -p "$WINEPREFIX"
  { "$WINESERVER" -p && "$wine" wineboot; } </dev/null >/dev/null 2>&1 || true
}

in_wine() {
  "$wine" "$cache/python/python.exe" "$project/.ci/wine/console.py" "$@" </dev/null
}
