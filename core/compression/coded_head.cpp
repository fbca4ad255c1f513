#include "core/compression/coded_head.h"

#include "core/compression/entity_tags.h"
#include "core/http/syntax.h"

namespace velocity {

ResponseHead CodedHead::plain(ResponseHead head) {
  fields_.assign(head.fields.begin(), head.fields.end());
  Field* vary = nullptr;
  bool is_listed = false;
  for (Field& field : fields_) {
    if (!equals_ignoring_case(field.name, "Vary")) continue;
    vary = &field;
    is_listed |= lists_token(field.value, "Accept-Encoding") || lists_token(field.value, "*");
  }
  if (vary == nullptr) {
    fields_.push_back({"Vary", "Accept-Encoding"});
  } else if (!is_listed) {  // In the same line, since some caches read only one.
    vary->value = vary_.assign(vary->value).append(", Accept-Encoding");
  }
  head.fields = fields_;
  return head;
}

ResponseHead CodedHead::coded(ResponseHead head, Coding coding,
                              std::optional<std::uint64_t> length) {
  head = plain(head);
  // Ranges count the plain bytes, so none can continue these.
  std::erase_if(fields_, [](const Field& field) {
    return equals_ignoring_case(field.name, "Accept-Ranges");
  });
  const auto etag = std::ranges::find_if(
      fields_, [](const Field& field) { return equals_ignoring_case(field.name, "ETag"); });
  if (etag != fields_.end()) etag->value = etag_ = mark_tag(etag->value, coding);
  if (head.status != 304) fields_.push_back({"Content-Encoding", coding_name(coding)});
  head.fields = fields_;
  head.content_length = length;
  return head;
}

ResponseHead CodedHead::not_modified(const ResponseHead& head, const RequestHead& request) {
  for (const auto& [name, value] : head.fields) {
    if (!equals_ignoring_case(name, "ETag")) continue;
    if (const auto coding = held_coding(request, value)) return coded(head, *coding, std::nullopt);
  }
  return plain(head);
}

}  // namespace velocity
