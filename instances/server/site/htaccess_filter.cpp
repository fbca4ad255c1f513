#include "instances/server/site/htaccess_filter.h"

#include "core/base/log.h"
#include "instances/server/exchange/copies.h"
#include "instances/server/exchange/filter.h"

namespace velocity {
namespace {

class HtaccessFilter final : public ExchangeFilter {
 public:
  HtaccessFilter(Exchange& client, HtaccessEdits edits)
      : ExchangeFilter{client}, edits_{std::move(edits)} {
    if (edits_.request_fields == nullptr && !hides_body()) return;
    RequestHead& head = request_.emplace(client.request());
    if (const auto* fields = std::exchange(edits_.request_fields, nullptr)) {
      head.fields.clear();
      for (const Field& field : fields->all()) head.fields.push_back(texts_.copy(field));
    }
    if (!hides_body()) return;
    if (head.method != "HEAD") head.method = "GET";
    head.content_length.reset();
    head.chunked = false;
  }

  [[nodiscard]] const RequestHead& request() const override {
    return request_ ? *request_ : client().request();
  }
  [[nodiscard]] RequestBody body() const override {
    return hides_body() ? RequestBody{} : client().body();
  }

  void start(const ResponseHead& head) override {
    ResponseHead edited = head;
    if (edits_.forces_status && head.status == 200) {
      edited.status = edits_.error_status;
      edited.reason = {};
    }
    Result<htaccess::FieldList> fields =
        edits_.editor ? edits_.editor->edit(edited.status, head.fields, content_of(edited))
                      : htaccess::FieldList{head.fields};
    if (!fields) return refuse(fields.error());
    if (!edits_.challenge.empty() && edited.status == 401) {
      fields->set("WWW-Authenticate", edits_.challenge);
    }
    edited.fields = fields->all();
    client().start(edited);
  }

 private:
  [[nodiscard]] bool hides_body() const {
    return edits_.error_status != 0 && edits_.content == htaccess::Content::kScript;
  }

  // A request for a file can still end in a 405 or a 416.
  [[nodiscard]] htaccess::Content content_of(const ResponseHead& head) const {
    const bool is_refused = edits_.content == htaccess::Content::kFile && head.status >= 400 &&
                            edits_.error_status == 0;
    return is_refused ? htaccess::Content::kServersOwn : edits_.content;
  }

  // The page must not go out without its headers. The client drops what is written after this.
  void refuse(const Error& error) {
    static log::ApplicationThrottles throttle;
    if (throttle.allows(Clock::now())) log::error("500: {}{}", error.message, request_tag(id()));
    client().start({.status = 500, .content_length = 0});
  }

  HtaccessEdits edits_;
  std::optional<RequestHead> request_;
  TextCopies texts_;
};

}  // namespace

Exchange& with_htaccess_edits(Exchange& client, HtaccessEdits edits) {
  if (!edits.editor && edits.request_fields == nullptr && edits.challenge.empty() &&
      edits.error_status == 0) {
    return client;
  }
  if (edits.editor && !edits.editor->allows_compression()) {
    client.record().may_be_compressed = false;
  }
  return client.attach<HtaccessFilter>(client, std::move(edits));
}

}  // namespace velocity
