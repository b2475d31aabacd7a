# Managed by `retry-noop install` and `retry-noop uninstall`. It made this file.
- insert:
    - id: retry-noop  # To remove it by hand, delete its `- insert:` entry. Leave [] if there is no other.
      name: "file:///home/me/.dsh/retry-noop-plugin/a22ff41391c4/index.mjs"
      disabled: !!js "(() => { try { return process.getBuiltinModule('fs').readFileSync(new URL('file:///home/me/.dsh/retry-noop-plugin/a22ff41391c4/index.mjs')).length !== 907 } catch { return true } })()"
      config:
        python: "/usr/bin/python3.11"
        worker: "/home/me/.local/share/retry-noop/retry_noop_worker-fd46fc2dd077"
        build: "a22ff41391c4"
        rules: ["narrower-mode", "no-request"]
        tools: ["bash", "pwsh", "write", "edit", "run_code"]
