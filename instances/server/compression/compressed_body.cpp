#include "instances/server/compression/compressed_body.h"

#include "core/compression/coded_head.h"
#include "core/compression/policy.h"
#include "instances/server/compression/allowed_codings.h"
#include "instances/server/compression/compression.h"

namespace velocity {
namespace {

// Until its form is ready, a body is compressed for each client, from a copy of its own.
constexpr std::size_t kStopgapBytesMax = 512 * kKiB;

}  // namespace

CompressedBody::CompressedBody(Compression& compression, std::shared_ptr<const FileContent> content,
                               std::function<void(std::size_t)> on_growth)
    : content_{std::move(content)} {
  if (!compression.is_on() || content_->bytes.size() < kCompressedBytesMin) return;
  forms_ = std::make_shared<CompressedForms>(compression.maker(), FormMaker::Storage::kMemory);
  forms_->on_growth(std::move(on_growth));
}

CompressedBody::~CompressedBody() {
  if (forms_) forms_->on_growth(nullptr);
}

void CompressedBody::send(Exchange& exchange, ResponseHead head) const {
  static CodedHead rewritten;  // Kept only for its capacity.
  if (head.status == 304) {
    exchange.start(forms_ ? rewritten.not_modified(head, exchange.request()) : head);
    return exchange.finish();
  }

  std::shared_ptr<const FileContent> body = content_;
  head.content_length = body->bytes.size();
  if (forms_ && is_compressible(head)) {
    const AcceptedCodings accepted = allowed_codings(exchange);
    auto form =
        accepted.empty() ? nullptr : forms_->get({body, body->bytes.size()}, accepted.best());
    head =
        form ? rewritten.coded(head, accepted.best(), form->bytes.size()) : rewritten.plain(head);
    if (form) {
      body = std::move(form);
    } else if (!accepted.empty() &&
               (!forms_->is_being_made(accepted.best()) || body->bytes.size() > kStopgapBytesMax)) {
      exchange.record().may_be_compressed = false;
    }
  }
  const std::size_t length = body->bytes.size();
  exchange.start(head);
  exchange.write(std::move(body), 0, length);
  exchange.finish();
}

}  // namespace velocity
