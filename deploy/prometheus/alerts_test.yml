# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a sound router, with an old checkpoint that covers everything, raises no alert
    interval: 1m
    input_series:
      - {series: 'up{job="h", instance="r"}', values: 1x40}
      - {series: 'hookweir_ready{job="h", instance="r"}', values: 1x40}
      - {series: 'hookweir_outcomes_total{job="h", instance="r", code="audit_unavailable", reported="false"}', values: 3x40}
      - {series: 'hookweir_outcomes_total{job="h", instance="r", code="audit_unavailable", reported="true"}', values: 0+1x40}
      - {series: 'hookweir_outcomes_total{job="h", instance="r", code="overloaded", reported="false"}', values: 3x40}
      - {series: 'hookweir_hook_failures_total{job="h", instance="r", hook="dlp"}', values: 0+1x40}
      - {series: 'hookweir_hook_duration_seconds_count{job="h", instance="r", hook="dlp"}', values: 0+100x40}
      - {series: 'hookweir_journal_write_duration_seconds_bucket{job="h", instance="r", le="0.1"}', values: 0+100x40}
      - {series: 'hookweir_journal_write_duration_seconds_bucket{job="h", instance="r", le="1"}', values: 0+100x40}
      - {series: 'hookweir_journal_write_duration_seconds_bucket{job="h", instance="r", le="+Inf"}', values: 0+100x40}
      - {series: 'hookweir_relay_lag_records{job="h", instance="r"}', values: 40x40}
      - {series: 'hookweir_observer_lag_records{job="h", instance="r", observer="siem"}', values: 40x40}
      - {series: 'hookweir_observer_active{job="h", instance="r", observer="siem"}', values: 1x40}
      - {series: 'hookweir_observer_dead_letters{job="h", instance="r", observer="siem"}', values: 0x40}
      - {series: 'hookweir_checkpoint_lag_records{job="h", instance="r"}', values: 0x40}
      - {series: 'hookweir_checkpoint_age_seconds{job="h", instance="r"}', values: 0+60x40}
      - {series: 'hookweir_disk_free_bytes{job="h", instance="r"}', values: 50x40}
      - {series: 'hookweir_disk_size_bytes{job="h", instance="r"}', values: 100x40}
      - {series: 'hookweir_config_file_refused{job="h", instance="r"}', values: 0x40}
      - {series: 'hookweir_config_revision{job="h", instance="r"}', values: 2x40}
      - {series: 'hookweir_config_newest_revision{job="h", instance="r"}', values: 2x40}
      - {series: 'hookweir_certificate_expiry_timestamp_seconds{job="h", instance="r"}', values: 9000000x40}
      - {series: 'hookweir_scrape_failed{job="h", instance="r", source="relay"}', values: 0x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="h", instance="r"}', values: 0x40}
      - {series: 'hookweir_ready{job="h", instance="r"}', values: 0x40}
      - {series: 'hookweir_outcomes_total{job="h", instance="r", code="audit_unavailable", reported="false"}', values: 0+1x40}
      - {series: 'hookweir_outcomes_total{job="h", instance="r", code="overloaded", reported="false"}', values: 0+1x40}
      - {series: 'hookweir_hook_failures_total{job="h", instance="r", hook="dlp"}', values: 0+10x40}
      - {series: 'hookweir_hook_duration_seconds_count{job="h", instance="r", hook="dlp"}', values: 0+100x40}
      - {series: 'hookweir_journal_write_duration_seconds_bucket{job="h", instance="r", le="0.1"}', values: 0+50x40}
      - {series: 'hookweir_journal_write_duration_seconds_bucket{job="h", instance="r", le="1"}', values: 0+100x40}
      - {series: 'hookweir_journal_write_duration_seconds_bucket{job="h", instance="r", le="+Inf"}', values: 0+100x40}
      - {series: 'hookweir_relay_lag_records{job="h", instance="r"}', values: 20000x40}
      - {series: 'hookweir_observer_lag_records{job="h", instance="r", observer="siem"}', values: 20000x40}
      - {series: 'hookweir_observer_active{job="h", instance="r", observer="siem"}', values: 0x40}
      - {series: 'hookweir_observer_dead_letters{job="h", instance="r", observer="siem"}', values: 1x40}
      - {series: 'hookweir_checkpoint_lag_records{job="h", instance="r"}', values: 1x40}
      - {series: 'hookweir_checkpoint_age_seconds{job="h", instance="r"}', values: 0+60x40}
      - {series: 'hookweir_disk_free_bytes{job="h", instance="r"}', values: 5x40}
      - {series: 'hookweir_disk_size_bytes{job="h", instance="r"}', values: 100x40}
      - {series: 'hookweir_config_file_refused{job="h", instance="r"}', values: 1x40}
      - {series: 'hookweir_config_revision{job="h", instance="r"}', values: 1x40}
      - {series: 'hookweir_config_newest_revision{job="h", instance="r"}', values: 2x40}
      - {series: 'hookweir_certificate_expiry_timestamp_seconds{job="h", instance="r"}', values: 90000x40}
      - {series: 'hookweir_scrape_failed{job="h", instance="r", source="relay"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HookweirDown"}', value: 1}
          - {labels: '{alertname="HookweirRouterNotReady"}', value: 1}
          - {labels: '{alertname="HookweirRouterUnreachable"}', value: 1}
          - {labels: '{alertname="HookweirCannotRecord"}', value: 1}
          - {labels: '{alertname="HookweirOverloaded"}', value: 1}
          - {labels: '{alertname="HookweirHookFailing"}', value: 1}
          - {labels: '{alertname="HookweirJournalSlow"}', value: 1}
          - {labels: '{alertname="HookweirRelayBehind"}', value: 1}
          - {labels: '{alertname="HookweirObserverBehind"}', value: 1}
          - {labels: '{alertname="HookweirObserverDown"}', value: 1}
          - {labels: '{alertname="HookweirDeadLetters"}', value: 1}
          - {labels: '{alertname="HookweirNotSigning"}', value: 1}
          - {labels: '{alertname="HookweirDiskLow"}', value: 1}
          - {labels: '{alertname="HookweirConfigRefused"}', value: 1}
          - {labels: '{alertname="HookweirConfigStale"}', value: 1}
          - {labels: '{alertname="HookweirCertificateExpiring"}', value: 1}
          - {labels: '{alertname="HookweirGaugesMissing"}', value: 1}
