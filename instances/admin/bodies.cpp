#include "instances/admin/bodies.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "core/settings/settings.h"

namespace velocity::admin {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t kBodyBytesMax = 4096;

// Other keys are refused, or a misspelt "index" would recycle every worker.
Result<Json> read_object(const RequestBody& body, const char* key, std::string_view example) {
  if (body.size > kBodyBytesMax) return fail("the body is longer than {} bytes", kBodyBytesMax);
  Json object = Json::parse(body.bytes, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) return fail("the body is not a JSON object, such as {}", example);
  if (object.size() > object.count(key)) return fail(R"(the body may hold no key but "{}")", key);
  return object;
}

Result<std::uint32_t> read_number(const Json& object, const char* key, std::uint32_t least,
                                  std::uint32_t most) {
  const auto found = object.find(key);
  if (found != object.end() && found->is_number_unsigned()) {
    const auto number = found->get<std::uint64_t>();
    if (number >= least && number <= most) return static_cast<std::uint32_t>(number);
  }
  return fail(R"("{}" must be a whole number from {} to {})", key, least, most);
}

}  // namespace

Result<std::string> read_login(const RequestBody& body) {
  const auto object = read_object(body, "token", R"({"token": "..."})");
  if (!object) return fail(object.error());
  const auto token = object->find("token");
  if (token == object->end() || !token->is_string()) return fail(R"("token" must be text)");
  return std::string{trim(token->get_ref<const std::string&>(), " \t\r\n")};
}

Result<std::uint32_t> read_resize(const RequestBody& body) {
  return read_object(body, "workers", R"({"workers": 8})").and_then([](const Json& object) {
    return read_number(object, "workers", 1, kWorkersMax);
  });
}

Result<std::optional<std::uint32_t>> read_recycle(const RequestBody& body) {
  const auto object = read_object(body, "index", R"({"index": 0}, or {} for all)");
  if (!object) return fail(object.error());
  if (object->empty()) return std::nullopt;
  return read_number(*object, "index", 0, std::numeric_limits<std::uint32_t>::max());
}

}  // namespace velocity::admin
