//! A shop's axum app. A tool reads the signed-in customer, a hook hides card numbers, and a refund waits for a manager.

use axum::extract::Request;
use axum::middleware::map_request;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use workforce::model::{self, Message, Reply, Scripted, ToolCall};
use workforce::{BoxError, Declarations, Hook, Server, SignedIn, ToolContext, Verdict, Workforce, async_trait, tool};

const DESK: &str = "---
description: Helps a customer with their orders.
tools: [lookup_order, refund]
---
Look an order up before you refund it.";

/// The number, the customer and the item of each order.
const ORDERS: [(u32, &str, &str); 2] = [(881, "customer-1", "a kettle"), (882, "customer-2", "green tea")];

#[derive(Deserialize, JsonSchema)]
struct Order {
    /// The number on the receipt.
    number: u32,
}

/// The model chooses the number. It cannot choose the customer.
fn item_of(order: &Order, context: &ToolContext) -> Result<&'static str, String> {
    let customer = context.caller.user.as_deref();
    let found = ORDERS.iter().find(|(number, owner, _)| *number == order.number && Some(*owner) == customer);
    found.map(|(.., item)| *item).ok_or_else(|| format!("You have no order {}.", order.number))
}

async fn lookup_order(order: Order, context: ToolContext) -> Result<String, String> {
    Ok(format!("Order {} is {}.", order.number, item_of(&order, &context)?))
}

async fn refund(order: Order, context: ToolContext) -> Result<String, String> {
    Ok(format!("We have refunded {}.", item_of(&order, &context)?))
}

/// Keeps card numbers from the model's provider.
struct HideCards(Regex);

#[async_trait]
impl Hook for HideCards {
    async fn before_model(&self, request: &mut model::Request) -> Result<Verdict, BoxError> {
        for message in &mut request.messages {
            if let Message::User(user) = message {
                user.text = self.0.replace_all(&user.text, "[card]").into_owned();
            }
        }
        Ok(Verdict::Pass)
    }

    fn allows_streaming(&self) -> bool {
        true
    }
}

/// Stands in for the shop's own sign-in, which would look the session up in its database.
async fn sign_in(mut request: Request) -> Request {
    let person = match request.headers().get("x-session").map(|session| session.as_bytes()) {
        Some(b"first") => SignedIn::user("customer-1"),
        Some(b"second") => SignedIn::user("customer-2"),
        Some(b"office") => SignedIn::approver("manager"),
        _ => return request,
    };
    request.extensions_mut().insert(person);
    request
}

/// Stands in for a language model, so that this needs no key. It calls a tool for a request that ends in a number.
fn stand_in() -> Scripted {
    Scripted::with(|request| match request.messages.last() {
        Some(Message::User(user)) => match user.text.rsplit(' ').next().and_then(|last| last.parse::<u32>().ok()) {
            Some(number) => {
                let tool = if user.text.starts_with("Refund") { "refund" } else { "lookup_order" };
                Reply::calls([ToolCall::new("", tool, json!({"number": number}))])
            }
            None => Reply::text(format!("You wrote: {}", user.text)),
        },
        Some(Message::Tool(result)) => Reply::text(&result.content),
        _ => Reply::text("How can I help?"),
    })
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let team = Workforce::from_code(Declarations::new().worker("desk", DESK))
        .state("memory")
        .model(stand_in())
        .tool(tool(lookup_order).description("Look up one of the customer's orders.").read_only())
        .tool(tool(refund).description("Refund one of the customer's orders.").needs_approval())
        .hook(HideCards(Regex::new(r"\d(?:[ -]?\d){12,18}")?))
        .open()
        .await?;

    let routes = Server::new(&team).router().await?;
    let app = axum::Router::new().nest("/support", routes).layer(map_request(sign_in));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/support", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
