#include "support/text_model.h"

#include <cstdlib>

#include "support/text_scanner.h"

namespace onnxray::testing {
namespace {

int64_t to_integer(const std::string& word) {
  char* end = nullptr;
  const auto integer = static_cast<int64_t>(std::strtoull(word.c_str(), &end, 10));
  if (word.empty() || *end != '\0') throw Error("expected an integer, not " + in_quotes(word));
  return integer;
}

double to_real(const std::string& word) {
  char* end = nullptr;
  const double real = std::strtod(word.c_str(), &end);
  if (word.empty() || *end != '\0') throw Error("expected a number, not " + in_quotes(word));
  return real;
}

bool looks_like_integer(const std::string& word) {
  return !word.empty() && word.find_first_not_of("+-0123456789") == std::string::npos;
}

template <class T, class Convert> std::vector<T> converted(const std::vector<std::string>& words, Convert convert) {
  std::vector<T> numbers;
  numbers.reserve(words.size());
  for (const std::string& word : words) numbers.push_back(static_cast<T>(convert(word)));
  return numbers;
}

class TextParser {
 public:
  explicit TextParser(std::string_view text) : in_(text) {}

  Model parse() {
    try {
      const Header header = parse_header({{"", 21}});
      Model model(header.opsets, header.ir_version);
      model_ = &model;
      in_.word();
      parse_graph(model.graph());
      std::vector<Function> functions;
      while (in_.peek() != '\0') functions.push_back(parse_function(model));
      model.set_functions(std::move(functions));
      return model;
    } catch (const Error& error) {
      throw error.at("line " + std::to_string(in_.line()));
    }
  }

 private:
  struct Header {
    Opsets opsets;
    int64_t ir_version = 10;
    std::string domain = {};
    std::string overload = {};
  };

  struct Declaration {
    Type type;
    std::string name;
    std::optional<Tensor> content = {};
  };

  Header parse_header(Opsets opsets) {
    Header header{std::move(opsets)};
    if (!in_.accept('<')) return header;
    in_.list_until('>', [&] {
      const std::string key = in_.word();
      in_.expect(":");
      if (key == "opset_import") return parse_opsets(header.opsets);
      const std::string value = in_.word();
      if (key == "ir_version") header.ir_version = to_integer(value);
      if (key == "domain") header.domain = value;
      if (key == "overload") header.overload = value;
    });
    return header;
  }

  void parse_opsets(Opsets& opsets) {
    in_.expect("[");
    in_.list_until(']', [&] {
      const std::string domain = in_.word();
      in_.expect(":");
      opsets[domain] = static_cast<int>(to_integer(in_.word()));
    });
  }

  Function parse_function(const Model& caller) {
    const Header header = parse_header(caller.opsets());
    const auto body = std::make_shared<Model>(header.opsets, caller.ir_version());
    model_ = body.get();
    Function function{header.domain, in_.word(), header.overload, {}, body};
    if (in_.accept('<')) in_.list_until('>', [&] { function.attributes.push_back(parse_attribute(body->graph())); });
    parse_graph(body->graph());
    return function;
  }

  /// From the inputs on.
  void parse_graph(Graph& graph) {
    in_.expect("(");
    for (const Declaration& input : parse_declarations(')')) {
      graph.add_input(input.name, input.type);
      if (input.content) graph.add_initializer(input.name, *input.content);
    }
    in_.expect("=>(");
    const std::vector<Declaration> outputs = parse_declarations(')');
    const std::vector<Declaration> others = in_.accept('<') ? parse_declarations('>') : std::vector<Declaration>();
    for (const Declaration& other : others) {
      if (other.content) graph.add_initializer(other.name, *other.content);
    }
    in_.expect("{");
    while (!in_.accept('}')) parse_node(graph);
    for (const Declaration& other : others) {
      const Value* value = graph.find(other.name);
      if (value == nullptr) throw Error("the value " + in_quotes(other.name) + " is not defined");
      if (!other.content) model_->edit(*value).declare_type(other.type);
    }
    for (const Declaration& output : outputs) graph.add_output(output.name, output.type);
  }

  std::vector<Declaration> parse_declarations(char closing) {
    std::vector<Declaration> list;
    in_.list_until(closing, [&] {
      Declaration& declaration = list.emplace_back();
      if (is_at_type()) declaration.type = parse_type();
      declaration.name = in_.word();
      if (in_.accept('=')) declaration.content = parse_elements(declaration.type);
    });
    return list;
  }

  bool is_at_type() {
    TextScanner ahead = in_;
    if (ahead.peek() == '"') return false;
    const std::string word = ahead.word();
    if (word == "seq" || word == "optional" || word == "map" || word == "sparse_tensor") return ahead.peek() == '(';
    return parse_element_type(word) && ahead.peek() != ',' && ahead.peek() != ')' && ahead.peek() != '(';
  }

  Type parse_type() {
    const std::string word = in_.word();
    if (in_.accept('(')) {
      const Type first = parse_type();
      const Type last = in_.accept(',') ? parse_type() : first;
      in_.expect(")");
      if (word == "map") return Type::map(first.element_type, last);
      if (word == "sparse_tensor") return {Type::Kind::SparseTensor, last.element_type, last.shape};
      return word == "seq" ? Type::sequence(last) : Type::optional(last);
    }
    const std::optional<ElementType> element_type = parse_element_type(word);
    if (!element_type) throw Error("expected a type, not " + in_quotes(word));
    Shape shape;
    if (in_.accept('[')) {
      if (in_.accept(']')) return Type::tensor(*element_type);
      in_.list_until(']', [&] { shape.push_back(parse_dim()); });
    }
    return Type::tensor(*element_type, shape);
  }

  Dim parse_dim() {
    if (in_.accept('?')) return Dim::unknown();
    const std::string word = in_.word();
    if (!looks_like_integer(word)) return word.empty() ? Dim::unknown() : Dim::symbol(word);
    return to_integer(word) < 0 ? Dim::unknown() : to_integer(word);
  }

  std::vector<std::string> parse_words(char closing) {
    std::vector<std::string> words;
    in_.list_until(closing, [&] { words.push_back(in_.word()); });
    return words;
  }

  Tensor parse_elements(const Type& type) {
    if (!type.shape) throw Error("a tensor needs a shape");
    Sizes sizes;
    for (const Dim& dim : *type.shape) sizes.push_back(dim.integer());
    in_.expect("{");
    const std::vector<std::string> words = parse_words('}');
    if (type.element_type == ElementType::String) return Tensor::of(sizes, words);
    Tensor tensor(type.element_type, sizes);
    if (is_floating(type.element_type)) {
      tensor.assign(converted<double>(words, to_real));
    } else {
      tensor.assign(converted<int64_t>(words, to_integer));
    }
    return tensor;
  }

  void parse_node(Graph& graph) {
    std::string name;
    if (in_.accept('[')) {
      name = in_.word();
      in_.expect("]");
    }
    const std::vector<std::string> outputs = parse_words('=');
    const std::string op = in_.word();
    const std::string overload = in_.accept(':') ? in_.word() : "";
    const size_t dot = op.rfind('.');
    const std::string domain = dot == std::string::npos ? "" : op.substr(0, dot);
    const std::string op_type = op.substr(dot + 1);
    if (domain != "ai.onnx" && !model_->opsets().contains(domain)) model_->set_opset(domain, 1);

    std::vector<Attribute> attributes;
    const auto parse_attributes = [&] {
      if (in_.accept('<')) in_.list_until('>', [&] { attributes.push_back(parse_attribute(graph)); });
    };
    parse_attributes();
    in_.expect("(");
    const std::vector<std::string> inputs = parse_words(')');
    parse_attributes();
    graph.add_node({domain, op_type, overload}, {inputs.begin(), inputs.end()}, outputs, attributes).set_name(name);
  }

  Attribute parse_attribute(Graph& graph) {
    Attribute attribute{in_.word(), {}};
    const std::string kind = in_.accept(':') ? in_.word() : "";
    if (!in_.accept('=')) return attribute;
    if (in_.accept('@')) {
      // A file states the kind of a reference.
      attribute.reference = in_.word();
      if (kind == "int") attribute.value = int64_t{0};
      if (kind == "float") attribute.value = 0.0F;
      if (kind == "string") attribute.value = std::string();
      if (kind == "ints" || kind == "floats" || kind == "strings") attribute.value = list_of({}, kind);
    } else if (in_.accept('[')) {
      const bool has_strings = in_.peek() == '"';
      attribute.value = list_of(parse_words(']'), has_strings ? "strings" : kind);
    } else {
      attribute.value = parse_single_value(graph, kind);
    }
    return attribute;
  }

  static AttributeValue list_of(const std::vector<std::string>& words, std::string_view kind) {
    if (kind == "strings") return words;
    if (kind != "floats" && std::ranges::all_of(words, looks_like_integer))
      return converted<int64_t>(words, to_integer);
    return converted<float>(words, to_real);
  }

  AttributeValue parse_single_value(Graph& graph, std::string_view kind) {
    if (kind == "type_proto" || is_at_type()) {
      const Type type = parse_type();
      in_.word();
      in_.accept('=');
      return in_.peek() == '{' ? AttributeValue(StoredTensor::of(parse_elements(type))) : type;
    }
    const bool is_quoted = in_.peek() == '"';
    const std::string word = in_.word();
    if (in_.peek() == '(') {
      Graph& subgraph = graph.add_subgraph(word);
      parse_graph(subgraph);
      return &subgraph;
    }
    if (is_quoted) return word;
    if (kind != "float" && looks_like_integer(word)) return to_integer(word);
    return static_cast<float>(to_real(word));
  }

  TextScanner in_;
  Model* model_ = nullptr;  ///< the model, or the function's body, that is being built
};

}  // namespace

Model parse_model(std::string_view text) { return TextParser(text).parse(); }

}  // namespace onnxray::testing
