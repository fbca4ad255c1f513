#include "instances/server/site/added_fields.h"

#include <algorithm>

#include "core/compression/policy.h"
#include "core/http/syntax.h"
#include "instances/server/exchange/filter.h"

namespace velocity {
namespace {

Field* field_named(std::vector<Field>& fields, std::string_view name) {
  const auto found = std::ranges::find_if(
      fields, [name](const Field& field) { return equals_ignoring_case(field.name, name); });
  return found == fields.end() ? nullptr : &*found;
}

bool varies_by(std::span<const Field> fields, std::string_view name) {
  return std::ranges::any_of(fields, [name](const Field& field) {
    return equals_ignoring_case(field.name, "Vary") && lists_token(field.value, name);
  });
}

}  // namespace

class AddedFields::Filter final : public ExchangeFilter {
 public:
  Filter(Exchange& client, AddedFields added) : ExchangeFilter{client}, added_{std::move(added)} {
    record().configured = added_.fields_;
  }

  void start(const ResponseHead& head) override {
    static std::vector<Field> fields;  // Kept only for its capacity.
    fields.assign(head.fields.begin(), head.fields.end());
    const bool sends_file = record().kind == RequestKind::kStatic && head.status < 400;
    if (sends_file && !added_.file_lifetime_.empty()) {
      added_.add("Cache-Control", added_.file_lifetime_);
      record().configured = added_.fields_;
    }
    for (const Field& field : added_.fields_) merge(field, sends_file, fields);

    ResponseHead fuller = head;
    fuller.fields = fields;
    client().start(fuller);
  }

 private:
  static void merge(Field added, bool sends_file, std::vector<Field>& fields) {
    if (added.value.empty()) return;
    Field* own = field_named(fields, added.name);
    if (own == nullptr) {
      fields.push_back(added);
    } else if (equals_ignoring_case(added.name, "Vary")) {
      for (std::string_view rest = added.value; !rest.empty();) {
        const std::string_view name = trim(take_until(rest, ','));
        if (!varies_by(fields, name)) fields.push_back({added.name, name});
      }
    } else if (sends_file && equals_ignoring_case(added.name, "Content-Type") &&
               !own->value.starts_with("multipart/byteranges")) {
      own->value = added.value;
    }
  }

  AddedFields added_;
};

void AddedFields::add(std::string_view name, std::string_view value) {
  if (field_named(fields_, name) == nullptr) fields_.push_back({name, value});
}

Exchange& AddedFields::wrap(Exchange& client) && {
  if (fields_.empty() && file_lifetime_.empty()) return client;
  client.record().may_be_compressed = std::ranges::none_of(fields_, forbids_compression);
  return client.attach<Filter>(client, std::move(*this));
}

}  // namespace velocity
