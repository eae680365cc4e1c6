//! Tools made from async functions.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{BoxError, Tool, ToolContext, ToolSpec};
use crate::schema::schema_of;

type Call = BoxFuture<'static, Result<String, BoxError>>;

/// An `async fn(Arguments) -> Result<Output, Error>`, with a [`ToolContext`] as an optional second parameter.
///
/// `Arguments` is a struct that derives `Deserialize` and `JsonSchema`. `Output` is a string, or is sent as JSON.
pub trait ToolFunction<Shape>: Send + Sync + 'static {
    #[doc(hidden)]
    fn parameters() -> Value;
    #[doc(hidden)]
    fn start(&self, arguments: Value, context: &ToolContext) -> Result<Call, BoxError>;
}

impl<F, A, Fut, O, E> ToolFunction<(A,)> for F
where
    F: Fn(A) -> Fut + Send + Sync + 'static,
    A: DeserializeOwned + JsonSchema,
    Fut: Future<Output = Result<O, E>> + Send + 'static,
    O: Serialize,
    E: Into<BoxError>,
{
    fn parameters() -> Value {
        schema_of::<A>()
    }

    fn start(&self, arguments: Value, _: &ToolContext) -> Result<Call, BoxError> {
        Ok(as_text(self(serde_json::from_value(arguments)?)))
    }
}

impl<F, A, Fut, O, E> ToolFunction<(A, ToolContext)> for F
where
    F: Fn(A, ToolContext) -> Fut + Send + Sync + 'static,
    A: DeserializeOwned + JsonSchema,
    Fut: Future<Output = Result<O, E>> + Send + 'static,
    O: Serialize,
    E: Into<BoxError>,
{
    fn parameters() -> Value {
        schema_of::<A>()
    }

    fn start(&self, arguments: Value, context: &ToolContext) -> Result<Call, BoxError> {
        Ok(as_text(self(serde_json::from_value(arguments)?, context.clone())))
    }
}

fn as_text<O: Serialize, E: Into<BoxError>>(call: impl Future<Output = Result<O, E>> + Send + 'static) -> Call {
    Box::pin(async move {
        Ok(match serde_json::to_value(call.await.map_err(Into::into)?)? {
            Value::String(text) => text,
            other => other.to_string(),
        })
    })
}

/// Makes a tool of an async function. Its name is the function's, and its description and schema are those of the
/// argument type. A closure has no name, so give it one.
///
/// ```
/// # use workforce_core::tool::{Tool, tool};
/// /// Look up an order.
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Order {
///     number: u32,
/// }
///
/// async fn lookup_order(order: Order) -> Result<String, std::io::Error> {
///     Ok(format!("Order {} left the warehouse today.", order.number))
/// }
///
/// let spec = tool(lookup_order).read_only().spec();
/// assert_eq!((&*spec.name, &*spec.description), ("lookup_order", "Look up an order."));
/// assert_eq!(spec.parameters["required"][0], "number");
/// ```
pub fn tool<F: ToolFunction<Shape>, Shape: 'static>(function: F) -> FunctionTool {
    let path = std::any::type_name::<F>().split('<').next().unwrap_or_default();
    let name = path.rsplit("::").next().unwrap_or_default();
    let mut parameters = F::parameters();
    let mut description = String::new();
    if let Some(schema) = parameters.as_object_mut() {
        if let Some(Value::String(text)) = schema.shift_remove("description") {
            description = text;
        }
        // Some providers refuse an object schema that has no `properties`.
        schema.entry("properties").or_insert_with(|| Map::new().into());
    }
    let start = Arc::new(move |arguments, context: &ToolContext| function.start(arguments, context));
    FunctionTool { spec: ToolSpec::new(name, description, parameters), start }
}

type Start = dyn Fn(Value, &ToolContext) -> Result<Call, BoxError> + Send + Sync;

/// A tool that [`tool`] made.
#[derive(Clone)]
pub struct FunctionTool {
    spec: ToolSpec,
    start: Arc<Start>,
}

impl FunctionTool {
    /// Sets the name that models and files know it by.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.spec.name = name.into();
        self
    }

    /// Sets what the model chooses it on.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.spec.description = description.into();
        self
    }

    /// See [`ToolSpec::read_only()`].
    pub fn read_only(self) -> Self {
        Self { spec: self.spec.read_only(), ..self }
    }

    /// See [`ToolSpec::idempotent()`].
    pub fn idempotent(self) -> Self {
        Self { spec: self.spec.idempotent(), ..self }
    }

    /// See [`ToolSpec::needs_approval()`].
    pub fn needs_approval(self) -> Self {
        Self { spec: self.spec.needs_approval(), ..self }
    }
}

#[async_trait]
impl Tool for FunctionTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let call = (self.start)(arguments, context)?;
        call.await
    }
}

/// A [`Tool`], or an async function that [`tool`] can make one of. Implement [`Tool`], and never this.
pub trait IntoTool<Shape> {
    #[doc(hidden)]
    fn into_tool(self) -> Arc<dyn Tool>;
}

impl<T: Tool> IntoTool<()> for T {
    fn into_tool(self) -> Arc<dyn Tool> {
        Arc::new(self)
    }
}

impl<F: ToolFunction<Shape>, Shape: 'static> IntoTool<PhantomData<Shape>> for F {
    fn into_tool(self) -> Arc<dyn Tool> {
        Arc::new(tool(self))
    }
}
