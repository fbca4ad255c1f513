#include "instances/server/site/coded_file.h"

#include "core/compression/coded_head.h"
#include "core/http/owned_head.h"
#include "instances/server/compression/allowed_codings.h"

namespace velocity {
namespace {

// The plain file, when `coded` has no content.
void send_either(Exchange& exchange, const ResponseHead& head, const PlainBytes& plain,
                 Coding coding, const CodedFile& coded) {
  static CodedHead rewritten;  // Kept only for its capacity.
  if (coded.content) {
    exchange.start(rewritten.coded(head, coding, coded.size));
    exchange.write(coded.content, 0, coded.size);
  } else {
    exchange.start(rewritten.plain(head));
    exchange.write(plain.content, 0, plain.size);
  }
  exchange.finish();
}

CodedFile variant_of(CompressedVariants& variants, const PlainBytes& plain, Coding coding) {
  const auto variant = variants.get(plain, coding);
  return {variant, variant ? variant->bytes.size() : 0};
}

// A cache in front of the server would keep the first answer, so that one is worth a short wait.
class AwaitedVariant final : public Attachment, private Responder {
 public:
  AwaitedVariant(Exchange& exchange, const StaticFile& file, const ResponseHead& head,
                 Coding coding)
      : exchange_{exchange},
        head_{head},
        plain_{file.content, file.size},
        variants_{file.variants},
        coding_{coding} {
    exchange_.set_responder(*this);
    variants_->await(coding_, waiter_);
  }

 private:
  void send() {
    send_either(exchange_, head_.get(), plain_, coding_, variant_of(*variants_, plain_, coding_));
  }
  void on_abort() override { waiter_.reset(); }

  Exchange& exchange_;
  OwnedHead head_;
  PlainBytes plain_;
  std::shared_ptr<CompressedVariants> variants_;
  Coding coding_;
  std::shared_ptr<CompressedVariants::Waiter> waiter_ =
      std::make_shared<CompressedVariants::Waiter>([this] { send(); });
};

}  // namespace

void send_in_best_coding(Exchange& exchange, const StaticFile& file, const ResponseHead& head) {
  const PlainBytes plain{file.content, file.size};
  const AcceptedCodings accepted = allowed_codings(exchange);
  for (const Coding coding : accepted) {
    const CodedFile& sibling = file.siblings[coding];
    if (sibling.content) return send_either(exchange, head, plain, coding, sibling);
  }
  if (accepted.empty() || !file.variants) return send_either(exchange, head, plain, {}, {});

  const Coding coding = accepted.best();
  const CodedFile variant = variant_of(*file.variants, plain, coding);
  if (file.variants->is_being_made(coding) && file.size <= FileVariants::kAwaitedBytesMax) {
    exchange.attach<AwaitedVariant>(exchange, file, head, coding);
  } else {
    send_either(exchange, head, plain, coding, variant);
  }
}

}  // namespace velocity
