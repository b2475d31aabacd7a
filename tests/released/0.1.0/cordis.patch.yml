# Managed by `retry-noop install` and `retry-noop uninstall`. It made this file.
- insert:
    - id: retry-noop
      name: "file:///home/me/.dsh/retry-noop-plugin/1b85930ee14f/index.mjs"
      disabled: !!js "(() => { try { return !process.getBuiltinModule('fs').readFileSync(new URL('file:///home/me/.dsh/retry-noop-plugin/1b85930ee14f/index.mjs')).length } catch { return true } })()"
      config:
        python: "/home/me/venv/bin/python"
        build: "1b85930ee14f"
        rules: ["narrower-mode", "no-request"]
        tools: ["bash", "pwsh", "write", "edit", "run_code"]
        max_trail_mb: 70
