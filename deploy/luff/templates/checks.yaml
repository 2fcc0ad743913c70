{{- /* Made from core/cluster/install by npm run generate:deploy. Do not edit. */}}
{{- $revision := or $.Values.revision "default" }}
{{- $tags := or $.Values.revisionTags (list) }}
{{- if hasKey (or $.Values.env (dict)) "REVISION" }}{{ fail "env.REVISION: set revision instead, which also names the objects" }}{{ end }}
{{- if hasKey (or $.Values.env (dict)) "POD_NAMESPACE" }}{{ fail "env.POD_NAMESPACE: Luff's namespace is the one that it is installed in" }}{{ end }}
{{- if hasKey (or $.Values.env (dict)) "REPAIR_LABEL_PODS" }}{{ fail "env.REPAIR_LABEL_PODS: set podRepair instead, which also grants what it needs" }}{{ end }}
{{- if hasKey (or $.Values.env (dict)) "REPAIR_DELETE_PODS" }}{{ fail "env.REPAIR_DELETE_PODS: set podRepair instead, which also grants what it needs" }}{{ end }}
{{- if has $revision $tags }}{{ fail "revisionTags: a tag cannot have the name of its revision" }}{{ end }}
{{- if and $.Values.autoscaleEnabled (gt (int $.Values.autoscaleMin) (int $.Values.autoscaleMax)) }}{{ fail "autoscaleMin: must not be more than autoscaleMax" }}{{ end }}
{{- if eq (or $.Values.podLabels.istio "") "pilot" }}{{ fail "podLabels.istio: istiod's Service would take these pods for its own" }}{{ end }}
