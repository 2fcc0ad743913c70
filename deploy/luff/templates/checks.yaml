{{- /* Made from core/cluster/install by npm run generate:deploy. Do not edit. */}}
{{- $revision := or $.Values.revision "default" }}
{{- $tags := or $.Values.revisionTags (list) }}
{{- if has $revision $tags }}{{ fail "revisionTags: a tag cannot have the name of its revision" }}{{ end }}
{{- if and $.Values.autoscaleEnabled (gt (int $.Values.autoscaleMin) (int $.Values.autoscaleMax)) }}{{ fail "autoscaleMin: must not be more than autoscaleMax" }}{{ end }}
{{- if eq (or $.Values.podLabels.istio "") "pilot" }}{{ fail "podLabels.istio: istiod's Service would take these pods for its own" }}{{ end }}
