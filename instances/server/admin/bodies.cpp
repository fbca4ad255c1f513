#include "instances/server/admin/bodies.h"

#include <fmt/ranges.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "core/settings/application.h"

namespace velocity::admin {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t kBodyBytesMax = 4096;

enum class Keys { kOneOf, kAnyOf };

// Any key but `keys` is refused, or a misspelt "pid" would recycle every worker.
Result<Json> read_object(const RequestBody& body, Keys choice,
                         std::initializer_list<std::string_view> keys, std::string_view example) {
  if (body.size > kBodyBytesMax) return fail("the body is longer than {} bytes", kBodyBytesMax);
  // The parser would take a NUL for the end, and ignore the rest.
  const bool is_text = body.bytes.find('\0') == std::string_view::npos;
  Json object = is_text ? Json::parse(body.bytes, nullptr, /*allow_exceptions=*/false) : Json{};
  if (!object.is_object()) return fail("the body is not a JSON object, such as {}", example);
  const std::size_t known =
      std::ranges::count_if(keys, [&](auto key) { return object.contains(key); });
  if (known == object.size() && (known <= 1 || choice == Keys::kAnyOf)) return object;
  return fail(R"(the body may hold no key but "{}")",
              fmt::join(keys, choice == Keys::kOneOf ? R"(" or else ")" : R"(" and ")"));
}

Result<std::optional<std::string>> read_application(const Json& object) {
  const auto found = object.find("application");
  if (found == object.end()) return std::nullopt;
  if (!found->is_string()) return fail(R"("application" must be text)");
  return found->get<std::string>();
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

// Its key holds one text or a list of them.
Result<> read_purges(const Json& object, cache::Purge::Kind kind, cache::Purges& purges) {
  const std::string_view key = cache::kPurgeKindNames[static_cast<std::size_t>(kind)];
  const auto found = object.find(key);
  if (found == object.end()) return {};
  for (const Json& each : found->is_array() ? *found : Json::array({*found})) {
    const cache::Purge purge{kind, each.is_string() ? each.get<std::string>() : ""};
    if (!purge.is_valid())
      return fail(R"("{}" must be {}, or a list of those)", key, purge.expectation());
    purges.push_back(purge);
  }
  return {};
}

}  // namespace

Result<std::string> read_login(const RequestBody& body) {
  const auto object = read_object(body, Keys::kOneOf, {"token"}, R"({"token": "..."})");
  if (!object) return fail(object.error());
  const auto token = object->find("token");
  if (token == object->end() || !token->is_string()) return fail(R"("token" must be text)");
  return std::string{trim(token->get_ref<const std::string&>(), " \t\r\n")};
}

Result<ResizeTarget> read_resize(const RequestBody& body) {
  const auto object =
      read_object(body, Keys::kAnyOf, {"workers", "application"}, R"({"workers": 8})");
  if (!object) return fail(object.error());
  const auto workers = read_number(*object, "workers", 1, kWorkersMax);
  if (!workers) return fail(workers.error());
  return read_application(*object).map([&](std::optional<std::string> application) {
    return ResizeTarget{*workers, std::move(application)};
  });
}

Result<RecycleTarget> read_recycle(const RequestBody& body) {
  constexpr std::uint32_t kPidMax = std::numeric_limits<pid_t>::max();
  const auto object = read_object(body, Keys::kOneOf, {"index", "pid", "application"},
                                  R"({"pid": 4312}, or {} for all)");
  if (!object) return fail(object.error());
  if (object->empty() || object->contains("application")) {
    return read_application(*object).map([](std::optional<std::string> application) {
      return RecycleTarget{.application = std::move(application)};
    });
  }
  if (object->contains("pid")) {
    return read_number(*object, "pid", 1, kPidMax).map([](std::uint32_t pid) {
      return RecycleTarget{.pid = pid};
    });
  }
  return read_number(*object, "index", 0, std::numeric_limits<std::uint32_t>::max())
      .map([](std::uint32_t index) { return RecycleTarget{.index = index}; });
}

Result<TaskTarget> read_task(const RequestBody& body) {
  const auto object =
      read_object(body, Keys::kAnyOf, {"task", "application"}, R"({"task": "tidy"})");
  if (!object) return fail(object.error());
  const auto task = object->find("task");
  if (task == object->end() || !task->is_string()) return fail(R"("task" must be text)");
  return read_application(*object).map([&](std::optional<std::string> application) {
    return TaskTarget{task->get<std::string>(), std::move(application)};
  });
}

Result<PurgeTarget> read_purge(const RequestBody& body) {
  using enum cache::Purge::Kind;
  const auto object = read_object(body, Keys::kAnyOf, {"url", "prefix", "tag", "application"},
                                  R"({"url": "/about"}, or {} for all)");
  if (!object) return fail(object.error());
  auto application = read_application(*object);
  if (!application) return fail(application.error());

  PurgeTarget target{.application = std::move(*application)};
  if (object->size() == object->count("application")) target.purges.emplace_back();
  for (const auto kind : {kUrl, kPrefix, kTag}) {
    if (auto read = read_purges(*object, kind, target.purges); !read) return fail(read.error());
  }
  return target;
}

}  // namespace velocity::admin
