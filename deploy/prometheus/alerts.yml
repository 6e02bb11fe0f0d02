# One job is one cluster of routers.
groups:
  - name: hookweir
    rules:
      - alert: HookweirDown
        expr: absent(hookweir_ready == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No router is ready, so agents are denied.
      - alert: HookweirRouterNotReady
        expr: hookweir_ready == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Router {{ $labels.instance }} is not ready. Its /readyz says why.
      - alert: HookweirRouterUnreachable
        expr: up == 0 and on (job, instance) last_over_time(hookweir_ready[1d])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Router {{ $labels.instance }} cannot be scraped.
      - alert: HookweirCannotRecord
        expr: sum by (job) (rate(hookweir_outcomes_total{code="audit_unavailable", reported="false"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Events are denied because the journal cannot be written.
      - alert: HookweirOverloaded
        expr: sum by (job) (rate(hookweir_outcomes_total{code="overloaded", reported="false"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events are denied with overloaded. hookweir_quota_refusals_total tells whether a quota is the cause.
      - alert: HookweirHookFailing
        expr: sum by (job, hook) (rate(hookweir_hook_failures_total[5m])) / sum by (job, hook) (rate(hookweir_hook_duration_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the calls of hook {{ $labels.hook }} fail.
      - alert: HookweirJournalSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(hookweir_journal_write_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Journal writes take over 250 ms, and every answer waits for one.
      - alert: HookweirRelayBehind
        expr: max by (job) (hookweir_relay_lag_records) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The feed is far behind the journal, and so is every observer.
      - alert: HookweirObserverBehind
        expr: max by (job, observer) (hookweir_observer_lag_records) > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Observer {{ $labels.observer }} is far behind.
      - alert: HookweirObserverDown
        expr: max by (job, observer) (hookweir_observer_lag_records > 0 and hookweir_observer_active == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Records wait for observer {{ $labels.observer }}, which is not running.
      - alert: HookweirDeadLetters
        expr: max by (job, observer) (hookweir_observer_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Observer {{ $labels.observer }} has dead letters. See hookweir observers failed.
      - alert: HookweirNotSigning
        expr: max by (job) (hookweir_checkpoint_lag_records > 0 and hookweir_checkpoint_age_seconds > 60)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: New records are not being signed. See hookweir audit checkpoint.
      - alert: HookweirDiskLow
        expr: hookweir_disk_free_bytes / hookweir_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The disk of {{ $labels.instance }} is over 90% full. Events are denied when it fills.
      - alert: HookweirConfigRefused
        expr: max by (job) (hookweir_config_file_refused) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The config file is refused, and the last good config stays in force.
      - alert: HookweirConfigStale
        expr: hookweir_config_revision < hookweir_config_newest_revision
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Router {{ $labels.instance }} does not run the newest config.
      - alert: HookweirCertificateExpiring
        expr: hookweir_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.instance }} expires within two weeks.
      - alert: HookweirGaugesMissing
        expr: hookweir_scrape_failed == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Router {{ $labels.instance }} cannot read its {{ $labels.source }} gauges, so their alerts are silent.
