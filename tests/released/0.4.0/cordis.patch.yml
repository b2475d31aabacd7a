# Managed by `retry-noop install` and `retry-noop uninstall`. It made this file.
- insert:
    - id: retry-noop  # To remove it by hand, delete its `- insert:` entry. Leave [] if there is no other.
      name: "file:///home/me/.dsh/retry-noop-plugin/9798f6a716e9/index.mjs"
      disabled: !!js "(() => { try { return !process.getBuiltinModule('fs').readFileSync(new URL('file:///home/me/.dsh/retry-noop-plugin/9798f6a716e9/index.mjs')).length } catch { return true } })()"
      config:
        python: "/home/me/venv/bin/python"
        build: "9798f6a716e9"
        rules: ["narrower-mode", "no-request"]
        tools: ["bash", "pwsh", "write", "edit", "run_code"]
        max_trail_mb: 70
