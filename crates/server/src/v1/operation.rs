//! One declaration of each route gives both the router and the OpenAPI document, so the two cannot differ.

use std::sync::Arc;

use axum::extract::Request;
use axum::handler::Handler;
use axum::http::Method;
use axum::middleware::{Next, from_fn};
use axum::routing::{MethodFilter, get, on};
use axum::{Extension, Json, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};
use workforce_core::schema::schema_of;

use crate::problem::Problem;
use crate::role::{Role, Visitor};
use crate::shared::Shared;

pub(super) struct Api {
    router: Router<Arc<Shared>>,
    paths: Map<String, Value>,
    schemas: SchemaGenerator,
    /// Who may use the routes that are added next, beside the operator.
    pub(super) open_to: &'static [Role],
}

/// The description of the route that was just added.
pub(super) struct Operation<'a> {
    json: &'a mut Value,
    schemas: &'a mut SchemaGenerator,
}

impl Api {
    pub(super) fn new() -> Self {
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
        Self { router: Router::new(), paths: Map::new(), schemas: settings.into_generator(), open_to: &[] }
    }

    pub(super) fn route<H: Handler<T, Arc<Shared>>, T: 'static>(
        &mut self,
        method: Method,
        path: &str,
        handler: H,
        summary: &str,
    ) -> Operation<'_> {
        let filter = MethodFilter::try_from(method.clone()).unwrap_or(MethodFilter::GET);
        let open_to = self.open_to;
        let check = async move |Extension(visitor): Extension<Visitor>, request: Request, next: Next| {
            if visitor.role == Role::Operator || open_to.contains(&visitor.role) {
                Ok(next.run(request).await)
            } else {
                Err(Problem::forbidden("this token does not open this route"))
            }
        };
        self.router = std::mem::take(&mut self.router).route(path, on(filter, handler).route_layer(from_fn(check)));
        let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let parameters: Vec<_> = in_path
            .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}))
            .collect();
        // Generated clients name their methods after this, so it follows the route and not the code.
        let id = format!("{method}{}", path.trim_start_matches("/v1"))
            .replace('/', "_")
            .replace('{', "by_")
            .replace('}', "");
        let problem = json!({"description": "A refusal", "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}});
        let json = &mut self.paths.entry(path).or_insert_with(|| json!({}))[method.as_str().to_lowercase()];
        *json = json!({"operationId": id.to_lowercase(), "summary": summary, "x-open-to": open_to, "parameters": parameters, "responses": {"default": problem}});
        Operation { json, schemas: &mut self.schemas }
    }

    /// The routes, with `/openapi.json`.
    pub(super) fn finish(mut self) -> Router<Arc<Shared>> {
        let mut schemas = self.schemas.take_definitions(true);
        let texts = json!({"code": {"type": "string"}, "message": {"type": "string"}});
        let error = json!({"type": "object", "properties": texts, "required": ["code", "message"]});
        schemas
            .insert("Problem".into(), json!({"type": "object", "properties": {"error": error}, "required": ["error"]}));
        let tokens = json!({"bearer": {"type": "http", "scheme": "bearer"}, "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"}});
        let document = Arc::new(json!({
            "openapi": "3.1.0",
            "info": {"title": "Workforce", "version": env!("CARGO_PKG_VERSION")},
            "security": [{"bearer": []}, {"key": []}],
            "paths": self.paths,
            "components": {"schemas": schemas, "securitySchemes": tokens},
        }));
        self.router.route("/openapi.json", get(async move || Json(document)))
    }
}

impl Operation<'_> {
    fn parameter(&mut self, parameter: Value) {
        self.json["parameters"].as_array_mut().into_iter().for_each(|parameters| parameters.push(parameter.clone()));
    }

    /// Its query has the fields of `T`, all optional.
    pub(super) fn query<T: JsonSchema>(mut self) -> Self {
        for (name, schema) in schema_of::<T>()["properties"].as_object().into_iter().flatten() {
            self.parameter(json!({"name": name, "in": "query", "schema": schema}));
        }
        self
    }

    pub(super) fn header(mut self, name: &str, description: &str) -> Self {
        self.parameter(json!({"name": name, "in": "header", "description": description, "schema": {"type": "string"}}));
        self
    }

    pub(super) fn takes<T: JsonSchema>(self) -> Self {
        self.json["requestBody"] =
            json!({"content": {"application/json": {"schema": self.schemas.subschema_for::<T>()}}});
        self
    }

    pub(super) fn gives<T: JsonSchema>(self, status: u16, description: &str) -> Self {
        let content = json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}});
        self.json["responses"][status.to_string()] = json!({"description": description, "content": content});
        self
    }

    /// It answers with server-sent events, whose data are `T`s.
    pub(super) fn streams<T: JsonSchema>(self, description: &str) -> Self {
        let content =
            json!({"text/event-stream": {"schema": {"type": "string"}, "x-data": self.schemas.subschema_for::<T>()}});
        self.json["responses"]["200"] = json!({"description": description, "content": content});
        self.header("Last-Event-ID", "The id of the last event that was read")
    }
}
