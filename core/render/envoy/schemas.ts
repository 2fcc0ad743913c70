import type { DescFile, DescMessage } from "@bufbuild/protobuf";
import { file_google_protobuf_wrappers } from "@bufbuild/protobuf/wkt";
import { ClusterSchema } from "../../gen/envoy/config/cluster/v3/cluster_pb.ts";
import { TypedExtensionConfigSchema } from "../../gen/envoy/config/core/v3/core_pb.ts";
import { NameTableSchema } from "../../gen/istio/networking/nds/v1/nds_pb.ts";
import { ClusterLoadAssignmentSchema } from "../../gen/envoy/config/endpoint/v3/endpoint_pb.ts";
import { ListenerSchema } from "../../gen/envoy/config/listener/v3/listener_pb.ts";
import { RouteConfigurationSchema } from "../../gen/envoy/config/route/v3/route_pb.ts";
import { file_envoy_extensions_access_loggers_file_v3_file } from "../../gen/envoy/extensions/access_loggers/file/v3/file_pb.ts";
import { file_envoy_extensions_filters_http_cors_v3_cors } from "../../gen/envoy/extensions/filters/http/cors/v3/cors_pb.ts";
import { file_envoy_extensions_filters_http_ext_authz_v3_ext_authz } from "../../gen/envoy/extensions/filters/http/ext_authz/v3/ext_authz_pb.ts";
import { file_envoy_extensions_filters_http_fault_v3_fault } from "../../gen/envoy/extensions/filters/http/fault/v3/fault_pb.ts";
import { file_envoy_extensions_filters_http_grpc_stats_v3_grpc_stats } from "../../gen/envoy/extensions/filters/http/grpc_stats/v3/grpc_stats_pb.ts";
import { file_envoy_extensions_filters_http_jwt_authn_v3_jwt_authn } from "../../gen/envoy/extensions/filters/http/jwt_authn/v3/jwt_authn_pb.ts";
import { file_envoy_extensions_filters_http_rbac_v3_rbac } from "../../gen/envoy/extensions/filters/http/rbac/v3/rbac_pb.ts";
import { file_envoy_extensions_filters_http_router_v3_router } from "../../gen/envoy/extensions/filters/http/router/v3/router_pb.ts";
import { file_envoy_extensions_filters_http_set_filter_state_v3_set_filter_state } from "../../gen/envoy/extensions/filters/http/set_filter_state/v3/set_filter_state_pb.ts";
import { file_envoy_extensions_filters_listener_http_inspector_v3_http_inspector } from "../../gen/envoy/extensions/filters/listener/http_inspector/v3/http_inspector_pb.ts";
import { file_envoy_extensions_filters_listener_original_dst_v3_original_dst } from "../../gen/envoy/extensions/filters/listener/original_dst/v3/original_dst_pb.ts";
import { file_envoy_extensions_filters_listener_original_src_v3_original_src } from "../../gen/envoy/extensions/filters/listener/original_src/v3/original_src_pb.ts";
import { file_envoy_extensions_filters_listener_tls_inspector_v3_tls_inspector } from "../../gen/envoy/extensions/filters/listener/tls_inspector/v3/tls_inspector_pb.ts";
import { file_envoy_extensions_filters_network_ext_authz_v3_ext_authz } from "../../gen/envoy/extensions/filters/network/ext_authz/v3/ext_authz_pb.ts";
import { file_envoy_extensions_filters_network_http_connection_manager_v3_http_connection_manager } from "../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { file_envoy_extensions_filters_network_rbac_v3_rbac } from "../../gen/envoy/extensions/filters/network/rbac/v3/rbac_pb.ts";
import { file_envoy_extensions_filters_network_tcp_proxy_v3_tcp_proxy } from "../../gen/envoy/extensions/filters/network/tcp_proxy/v3/tcp_proxy_pb.ts";
import { file_envoy_extensions_network_dns_resolver_cares_v3_cares } from "../../gen/envoy/extensions/network/dns_resolver/cares/v3/cares_pb.ts";
import { file_envoy_extensions_path_match_uri_template_v3_uri_template } from "../../gen/envoy/extensions/path/match/uri_template/v3/uri_template_pb.ts";
import { file_envoy_extensions_retry_host_previous_hosts_v3_previous_hosts } from "../../gen/envoy/extensions/retry/host/previous_hosts/v3/previous_hosts_pb.ts";
import { file_envoy_extensions_retry_priority_previous_priorities_v3_previous_priorities } from "../../gen/envoy/extensions/retry/priority/previous_priorities/v3/previous_priorities_pb.ts";
import { file_envoy_extensions_transport_sockets_raw_buffer_v3_raw_buffer } from "../../gen/envoy/extensions/transport_sockets/raw_buffer/v3/raw_buffer_pb.ts";
import {
  file_envoy_extensions_transport_sockets_tls_v3_tls,
  SecretSchema,
} from "../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { file_envoy_extensions_upstreams_http_v3_http } from "../../gen/envoy/extensions/upstreams/http/v3/http_pb.ts";
import { file_istio_envoy_config_filter_http_alpn_v2alpha1_alpn } from "../../gen/istio/envoy/config/filter/http/alpn/v2alpha1/alpn_pb.ts";
import { file_udpa_type_v1_typed_struct } from "../../gen/udpa/type/v1/typed_struct_pb.ts";
import { file_envoy_extensions_http_header_formatters_preserve_case_v3_preserve_case } from "../../gen/envoy/extensions/http/header_formatters/preserve_case/v3/preserve_case_pb.ts";
import { file_envoy_extensions_transport_sockets_proxy_protocol_v3_upstream_proxy_protocol } from "../../gen/envoy/extensions/transport_sockets/proxy_protocol/v3/upstream_proxy_protocol_pb.ts";
import { file_envoy_extensions_clusters_dynamic_forward_proxy_v3_cluster } from "../../gen/envoy/extensions/clusters/dynamic_forward_proxy/v3/cluster_pb.ts";
import { file_envoy_extensions_common_dynamic_forward_proxy_v3_dns_cache } from "../../gen/envoy/extensions/common/dynamic_forward_proxy/v3/dns_cache_pb.ts";
import { file_envoy_extensions_filters_http_dynamic_forward_proxy_v3_dynamic_forward_proxy } from "../../gen/envoy/extensions/filters/http/dynamic_forward_proxy/v3/dynamic_forward_proxy_pb.ts";
import { file_envoy_extensions_filters_network_sni_dynamic_forward_proxy_v3_sni_dynamic_forward_proxy } from "../../gen/envoy/extensions/filters/network/sni_dynamic_forward_proxy/v3/sni_dynamic_forward_proxy_pb.ts";
import { file_envoy_extensions_filters_listener_proxy_protocol_v3_proxy_protocol } from "../../gen/envoy/extensions/filters/listener/proxy_protocol/v3/proxy_protocol_pb.ts";
import { file_envoy_config_accesslog_v3_accesslog } from "../../gen/envoy/config/accesslog/v3/accesslog_pb.ts";
import { file_envoy_config_trace_v3_http_tracer } from "../../gen/envoy/config/trace/v3/http_tracer_pb.ts";
import { file_envoy_extensions_request_id_uuid_v3_uuid } from "../../gen/envoy/extensions/request_id/uuid/v3/uuid_pb.ts";
import { file_envoy_extensions_filters_http_grpc_web_v3_grpc_web } from "../../gen/envoy/extensions/filters/http/grpc_web/v3/grpc_web_pb.ts";
import { file_envoy_extensions_formatter_req_without_query_v3_req_without_query } from "../../gen/envoy/extensions/formatter/req_without_query/v3/req_without_query_pb.ts";
import { file_envoy_extensions_access_loggers_filters_cel_v3_cel } from "../../gen/envoy/extensions/access_loggers/filters/cel/v3/cel_pb.ts";
import { file_envoy_extensions_access_loggers_grpc_v3_als } from "../../gen/envoy/extensions/access_loggers/grpc/v3/als_pb.ts";
import { file_envoy_extensions_access_loggers_open_telemetry_v3_logs_service } from "../../gen/envoy/extensions/access_loggers/open_telemetry/v3/logs_service_pb.ts";
import { file_opentelemetry_proto_common_v1_common } from "../../gen/opentelemetry/proto/common/v1/common_pb.ts";
import { file_envoy_extensions_filters_http_lua_v3_lua } from "../../gen/envoy/extensions/filters/http/lua/v3/lua_pb.ts";
import { file_envoy_extensions_filters_http_wasm_v3_wasm } from "../../gen/envoy/extensions/filters/http/wasm/v3/wasm_pb.ts";
import { file_envoy_extensions_wasm_v3_wasm } from "../../gen/envoy/extensions/wasm/v3/wasm_pb.ts";
import { file_envoy_extensions_filters_network_wasm_v3_wasm } from "../../gen/envoy/extensions/filters/network/wasm/v3/wasm_pb.ts";
import { file_envoy_extensions_tracers_opentelemetry_resource_detectors_v3_environment_resource_detector } from "../../gen/envoy/extensions/tracers/opentelemetry/resource_detectors/v3/environment_resource_detector_pb.ts";
import { file_envoy_extensions_tracers_opentelemetry_samplers_v3_dynatrace_sampler } from "../../gen/envoy/extensions/tracers/opentelemetry/samplers/v3/dynatrace_sampler_pb.ts";
import { file_stats_config } from "../../gen/stats/config_pb.ts";
import { file_envoy_extensions_filters_network_mongo_proxy_v3_mongo_proxy } from "../../gen/envoy/extensions/filters/network/mongo_proxy/v3/mongo_proxy_pb.ts";
import { AuthorizationSchema } from "../../gen/istio/security/authorization_pb.ts";
import { AddressSchema, WorkloadSchema } from "../../gen/istio/workload/workload_pb.ts";
import { file_envoy_extensions_filters_common_set_filter_state_v3_value } from "../../gen/envoy/extensions/filters/common/set_filter_state/v3/value_pb.ts";
import { file_xds_type_matcher_v3_matcher } from "../../gen/xds/type/matcher/v3/matcher_pb.ts";
import { file_xds_core_v3_extension } from "../../gen/xds/core/v3/extension_pb.ts";
import { file_envoy_extensions_matching_common_inputs_network_v3_network_inputs } from "../../gen/envoy/extensions/matching/common_inputs/network/v3/network_inputs_pb.ts";
import { file_envoy_extensions_filters_network_set_filter_state_v3_set_filter_state } from "../../gen/envoy/extensions/filters/network/set_filter_state/v3/set_filter_state_pb.ts";
import { file_envoy_extensions_filters_http_header_mutation_v3_header_mutation } from "../../gen/envoy/extensions/filters/http/header_mutation/v3/header_mutation_pb.ts";
import { file_envoy_config_common_mutation_rules_v3_mutation_rules } from "../../gen/envoy/config/common/mutation_rules/v3/mutation_rules_pb.ts";
import { file_envoy_extensions_transport_sockets_internal_upstream_v3_internal_upstream } from "../../gen/envoy/extensions/transport_sockets/internal_upstream/v3/internal_upstream_pb.ts";
import type { ResourceType } from "../../model/resource.ts";

export const RESOURCE_SCHEMAS: Readonly<Record<ResourceType, DescMessage>> = {
  clusters: ClusterSchema,
  endpoints: ClusterLoadAssignmentSchema,
  listeners: ListenerSchema,
  routes: RouteConfigurationSchema,
  secrets: SecretSchema,
  extensions: TypedExtensionConfigSchema,
  names: NameTableSchema,
  authorizations: AuthorizationSchema,
  addresses: AddressSchema,
  workloads: WorkloadSchema,
};

/** Every file with a message that a renderer packs into an `Any`. */
export const EXTENSION_FILES: readonly DescFile[] = [
  file_google_protobuf_wrappers,
  file_envoy_extensions_access_loggers_file_v3_file,
  file_envoy_extensions_filters_http_cors_v3_cors,
  file_envoy_extensions_filters_http_ext_authz_v3_ext_authz,
  file_envoy_extensions_filters_http_fault_v3_fault,
  file_envoy_extensions_filters_http_grpc_stats_v3_grpc_stats,
  file_envoy_extensions_filters_http_jwt_authn_v3_jwt_authn,
  file_envoy_extensions_filters_http_rbac_v3_rbac,
  file_envoy_extensions_filters_http_router_v3_router,
  file_envoy_extensions_filters_http_set_filter_state_v3_set_filter_state,
  file_envoy_extensions_filters_listener_http_inspector_v3_http_inspector,
  file_envoy_extensions_filters_listener_original_dst_v3_original_dst,
  file_envoy_extensions_filters_listener_original_src_v3_original_src,
  file_envoy_extensions_filters_listener_tls_inspector_v3_tls_inspector,
  file_envoy_extensions_filters_network_ext_authz_v3_ext_authz,
  file_envoy_extensions_filters_network_http_connection_manager_v3_http_connection_manager,
  file_envoy_extensions_filters_network_rbac_v3_rbac,
  file_envoy_extensions_filters_network_tcp_proxy_v3_tcp_proxy,
  file_envoy_extensions_network_dns_resolver_cares_v3_cares,
  file_envoy_extensions_path_match_uri_template_v3_uri_template,
  file_envoy_extensions_retry_host_previous_hosts_v3_previous_hosts,
  file_envoy_extensions_retry_priority_previous_priorities_v3_previous_priorities,
  file_envoy_extensions_transport_sockets_raw_buffer_v3_raw_buffer,
  file_envoy_extensions_transport_sockets_tls_v3_tls,
  file_envoy_extensions_upstreams_http_v3_http,
  file_istio_envoy_config_filter_http_alpn_v2alpha1_alpn,
  file_udpa_type_v1_typed_struct,
  file_envoy_extensions_http_header_formatters_preserve_case_v3_preserve_case,
  file_envoy_extensions_transport_sockets_proxy_protocol_v3_upstream_proxy_protocol,
  file_envoy_extensions_clusters_dynamic_forward_proxy_v3_cluster,
  file_envoy_extensions_common_dynamic_forward_proxy_v3_dns_cache,
  file_envoy_extensions_filters_http_dynamic_forward_proxy_v3_dynamic_forward_proxy,
  file_envoy_extensions_filters_network_sni_dynamic_forward_proxy_v3_sni_dynamic_forward_proxy,
  file_envoy_extensions_filters_listener_proxy_protocol_v3_proxy_protocol,
  file_envoy_config_accesslog_v3_accesslog,
  file_envoy_config_trace_v3_http_tracer,
  file_envoy_extensions_request_id_uuid_v3_uuid,
  file_envoy_extensions_filters_http_grpc_web_v3_grpc_web,
  file_envoy_extensions_formatter_req_without_query_v3_req_without_query,
  file_envoy_extensions_access_loggers_filters_cel_v3_cel,
  file_envoy_extensions_access_loggers_grpc_v3_als,
  file_envoy_extensions_access_loggers_open_telemetry_v3_logs_service,
  file_opentelemetry_proto_common_v1_common,
  file_envoy_extensions_filters_http_lua_v3_lua,
  file_envoy_extensions_filters_http_wasm_v3_wasm,
  file_envoy_extensions_wasm_v3_wasm,
  file_envoy_extensions_filters_network_wasm_v3_wasm,
  file_envoy_extensions_tracers_opentelemetry_resource_detectors_v3_environment_resource_detector,
  file_envoy_extensions_tracers_opentelemetry_samplers_v3_dynatrace_sampler,
  file_stats_config,
  file_envoy_extensions_filters_network_mongo_proxy_v3_mongo_proxy,
  file_envoy_extensions_filters_common_set_filter_state_v3_value,
  file_xds_type_matcher_v3_matcher,
  file_xds_core_v3_extension,
  file_envoy_extensions_matching_common_inputs_network_v3_network_inputs,
  file_envoy_extensions_filters_network_set_filter_state_v3_set_filter_state,
  file_envoy_extensions_filters_http_header_mutation_v3_header_mutation,
  file_envoy_config_common_mutation_rules_v3_mutation_rules,
  file_envoy_extensions_transport_sockets_internal_upstream_v3_internal_upstream,
];
