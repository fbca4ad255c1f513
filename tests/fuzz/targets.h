// The fuzz targets. Each takes any bytes, and throws std::logic_error when an invariant breaks.
// Inputs are text where they can be, so that people can write seeds and read findings.
#pragma once

#include <string_view>

namespace velocity::fuzz {

void fuzz_acme(std::string_view input);
void fuzz_admin(std::string_view input);
void fuzz_cluster(std::string_view input);
void fuzz_fields(std::string_view input);
void fuzz_htaccess(std::string_view input);
void fuzz_passwords(std::string_view input);
void fuzz_proxy(std::string_view input);
void fuzz_push(std::string_view input);
void fuzz_pusher(std::string_view input);
void fuzz_records(std::string_view input);
void fuzz_requests(std::string_view input);
void fuzz_connection(std::string_view input);  // A part of fuzz_requests().
void fuzz_responses(std::string_view input);
void fuzz_routing(std::string_view input);
void fuzz_settings(std::string_view input);
void fuzz_worker(std::string_view input);
void fuzz_pool(std::string_view input);  // A part of fuzz_worker().

}  // namespace velocity::fuzz
