{{- define "lcurve.checkHelm" -}}
{{- $version := .Capabilities.HelmVersion.Version }}
{{- if semverCompare "<3.17.0-0" $version }}
  {{- fail (printf "This chart needs Helm 3.17 or later, and this is %s. Upgrade Helm." $version) }}
{{- end }}
{{- end }}

{{/* The sweep's output, or its Error, as JSON. Inside `tpl`, a function that an older Helm lacks
     does not stop it before it can be told why. */}}
{{- define "lcurve.sweep" -}}
{{- include "lcurve.checkHelm" . }}
{{- tpl `{{ pick (fromToml .Values.sweep) "output" "Error" | toJson }}` . }}
{{- end }}

{{/* Refuse a sweep whose results would be written where they end with the Pod. */}}
{{- define "lcurve.checkSweep" -}}
{{- $sweep := include "lcurve.sweep" . | fromJson }}
{{- with $sweep.Error }}
  {{- fail (printf "sweep is not the text of a TOML file (%s). Pass it as --set-file sweep=sweep.toml" .) }}
{{- end }}
{{- $output := required "The sweep has no output. Add a line such as: output = \"runs/brca\"" $sweep.output | toString }}
{{- if .Values.storage.s3Secret }}
  {{- if not (hasPrefix "s3://" $output) }}
    {{- fail (printf "The sweep's output is %q, but with storage.s3Secret there is no volume. Use an s3:// address." $output) }}
  {{- end }}
{{- else }}
  {{- $path := clean (ternary $output (print "/data/" $output) (isAbs $output)) }}
  {{- if or (regexMatch "^~|://" $output) (not (hasPrefix "/data/" (print $path "/"))) }}
    {{- fail (printf "The sweep's output is %q, which is not on the volume. Use a relative path such as \"runs/brca\", or set storage.s3Secret for an s3:// address." $output) }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "lcurve.checkValues" -}}
{{- include "lcurve.checkHelm" . }}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,44}$" .Release.Name) }}
  {{- fail (printf "The release name %q would not make valid Service and Job names. Use a letter, then up to 44 letters, digits or hyphens." .Release.Name) }}
{{- end }}
{{- if and .Values.storage.s3Secret .Values.storage.existingClaim }}
  {{- fail "Set storage.s3Secret or storage.existingClaim, not both." }}
{{- end }}
{{- end }}
