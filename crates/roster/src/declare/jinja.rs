//! Runs minijinja within bounds.
//!
//! Its fuel pays for steps and for flat data. That leaves two ways to exhaust a process: a long chain in the syntax,
//! which its compiler recurses through, and lists that share their parts, which are cheap to build and vast to walk.
//! Closing them takes its `machinery`, which is why its minor version is pinned.

use std::sync::Arc;

use minijinja::machinery::{
    CompiledTemplate, Instruction, Instructions, Span, TemplateConfig, Token, {self},
};
use minijinja::value::{Rest, Tuple, ValueKind, ValueOrKwargs};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior, Value};

use crate::limits::{MAX_TEMPLATE_BRANCHES, MAX_TEMPLATE_DEPTH, MAX_TEMPLATE_FUEL, MAX_TEMPLATE_TAG_TOKENS};

/// No template can spell this name, so none can replace the function.
const WEIGH: &str = "<weigh>";
/// As minijinja charges for text.
const BYTES_PER_FUEL: usize = 64;

/// The first place at which `source` is too long to compile, and the limit that it is over.
pub(super) fn overlong(source: &str) -> Option<(Span, String)> {
    let mut in_tag = 0;
    let mut branches = 0;
    // A fault of syntax is left for the compiler, which stops there too.
    let tokens = machinery::tokenize(source, false, Default::default()).map_while(Result::ok);
    tokens.zip(1..).find_map(|((token, span), count): (_, u64)| {
        branches += usize::from(in_tag == 0 && matches!(token, Token::Ident("elif")));
        in_tag = match token {
            Token::VariableStart | Token::BlockStart => 0,
            Token::VariableEnd | Token::BlockEnd | Token::TemplateData(_) => in_tag,
            _ => in_tag + 1,
        };
        let limit = match () {
            () if in_tag > MAX_TEMPLATE_TAG_TOKENS => format!("{MAX_TEMPLATE_TAG_TOKENS} words and signs in one tag"),
            () if branches > MAX_TEMPLATE_BRANCHES => format!("{MAX_TEMPLATE_BRANCHES} `elif` tags"),
            () if count > MAX_TEMPLATE_FUEL => format!("{MAX_TEMPLATE_FUEL} words and signs"),
            () => return None,
        };
        Some((span, limit))
    })
}

/// Compiles a source that is not [`overlong`].
pub(super) fn compile(source: &str) -> Result<CompiledTemplate<'_>, Error> {
    let config =
        TemplateConfig { syntax_config: Default::default(), default_auto_escape: Arc::new(|_| AutoEscape::None) };
    CompiledTemplate::new("<string>", source, &config)
}

/// Writes as much to `text` as the fuel pays for.
pub(super) fn render(source: &str, values: Value, text: &mut String) -> Result<(), Error> {
    let CompiledTemplate { mut instructions, mut blocks, .. } = compile(source)?;
    blocks.values_mut().chain([&mut instructions]).for_each(weigh_what_is_built);
    let mut output = machinery::make_string_output(text);
    machinery::eval(&environment(), &instructions, values, &blocks, &mut output, AutoEscape::None).map(drop)
}

fn environment<'a>() -> Environment<'a> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(MAX_TEMPLATE_FUEL));
    environment.set_recursion_limit(MAX_TEMPLATE_DEPTH);
    // Errors carry exact positions only in this mode.
    environment.set_debug(true);
    environment.remove_global("debug");
    // The one value that can change after it was weighed, and that can hold itself.
    environment.remove_global("namespace");
    // Under `map`, these fill lists that nothing charges for.
    environment.remove_filter("batch");
    environment.remove_filter("slice");
    environment.add_filter("format", format);
    environment.add_function(WEIGH, weigh);
    environment
}

/// Has [`weigh`] follow each instruction that can build a list or a map. Both go past the end, so no jump's target moves.
fn weigh_what_is_built(instructions: &mut Instructions<'_>) {
    use Instruction::*;
    let end = instructions.add(Jump(u32::MAX));
    for at in 0..end {
        let builds = |instruction: &&Instruction<'_>| {
            matches!(instruction, BuildList(_) | BuildTuple(_) | BuildMap(_) | Add | Mul | Slice)
                || matches!(instruction, ApplyFilter(..) | CallFunction(..) | CallMethod(..) | CallObject(_))
        };
        let Some(builder) = instructions.get(at).filter(builds).cloned() else { continue };
        let detour = match (instructions.get_span(at), instructions.get_line(at)) {
            (Some(span), _) => instructions.add_with_span(builder, span),
            (None, line) => instructions.add_with_line(builder, line.unwrap_or(1) as u16),
        };
        instructions.add(CallFunction(WEIGH, Some(1)));
        instructions.add(Jump(at + 1));
        instructions.get_mut(at).into_iter().for_each(|place| *place = Jump(detour));
    }
}

/// Charges for a list or a map as if none of its parts were shared.
fn weigh(state: &State<'_, '_>, value: Value) -> Result<Value, Error> {
    if !is_nested(&value) {
        return Ok(value);
    }
    charge(state, &value, 0)?;
    // Sums and slices are views, and a view of a view of a view is as deep as any nesting.
    let is_view = value.kind() != ValueKind::Map && value.downcast_object_ref::<Tuple>().is_none();
    Ok(if is_view { value.try_iter()?.collect() } else { value })
}

/// Charges first, since each `%(name)s` can repeat the same long argument.
fn format(state: &mut State<'_, '_>, pattern: &Value, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    for _ in pattern.as_str().unwrap_or_default().matches('%') {
        arguments.iter().try_for_each(|argument| charge(state, argument, 0))?;
    }
    Value::from_function(minijinja::filters::format).call(state, &[vec![pattern.clone()], arguments].concat())
}

fn is_nested(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable | ValueKind::Map)
}

fn charge(state: &State<'_, '_>, value: &Value, depth: usize) -> Result<(), Error> {
    state.consume_fuel(1 + (value.as_str().map_or(0, str::len) / BYTES_PER_FUEL) as u64)?;
    if !is_nested(value) {
        return Ok(());
    }
    if depth == MAX_TEMPLATE_DEPTH {
        return Err(Error::new(ErrorKind::OutOfFuel, format!("{MAX_TEMPLATE_DEPTH} levels in one value")));
    }
    value.try_iter()?.try_for_each(|item| {
        if value.kind() == ValueKind::Map {
            charge(state, &value.get_item(&item)?, depth + 1)?;
        }
        charge(state, &item, depth + 1)
    })
}
