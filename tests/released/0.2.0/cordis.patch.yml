# Managed by `retry-noop install` and `retry-noop uninstall`. It made this file.
- insert:
    - id: retry-noop
      name: "file:///home/me/.dsh/retry-noop-plugin/d5365a358089/index.mjs"
      disabled: !!js "(() => { try { return !process.getBuiltinModule('fs').readFileSync(new URL('file:///home/me/.dsh/retry-noop-plugin/d5365a358089/index.mjs')).length } catch { return true } })()"
      config:
        python: "/home/me/venv/bin/python"
        build: "d5365a358089"
        rules: ["narrower-mode", "no-request"]
        tools: ["bash", "pwsh", "write", "edit", "run_code"]
        max_trail_mb: 70
