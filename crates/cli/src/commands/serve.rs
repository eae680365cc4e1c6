//! `workforce serve`, `workforce dev`, `workforce token` and `workforce mcp`.

use std::time::Duration;

use clap::Args;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use tokio::net::TcpListener;
use workforce::{Builder, Server, Workforce};
use workforce_server::{operator_token, serve_mcp_on_stdio};

use crate::args::Global;
use crate::cluster::Role;
use crate::failure::{Done, Exit, Failure};
use crate::follow::{OFFLINE_NOTE, stop_signal};
use crate::output::{
    BOLD, DIM, {self},
};

#[derive(Args)]
pub(crate) struct Options {
    /// The address to listen on. Requests need the token that `workforce token` prints, or WORKFORCE_CALLER_TOKEN
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
}

#[derive(Args)]
pub(crate) struct DevOptions {
    #[command(flatten)]
    serve: Options,
    /// Look for changes this often, in milliseconds, where the file system sends no events
    #[arg(long, value_name = "MS")]
    poll: Option<u64>,
}

/// How a server tells its operator to sign in.
#[derive(Clone, Copy, PartialEq)]
enum SignIn {
    /// By a link that holds the token, for a person at a terminal.
    Link,
    /// By naming the command that prints the token, since what `serve` writes is often kept as a log.
    Command,
}

/// Opens the workforce for `work`, and tells of each reload meanwhile.
async fn with_reloads(global: &Global, builder: Builder, work: impl AsyncFnOnce(&Workforce) -> Done) -> Done {
    let team = builder.open().await?;
    global.mention(&team.diagnostics());
    let host = team.host();
    if host
        .world
        .snapshot()
        .catalog
        .profiles()
        .any(|profile| host.world.models_of(profile) == [workforce_models::OFFLINE])
    {
        output::progress(format_args!("{DIM}{OFFLINE_NOTE}{DIM:#}"));
    }
    let done = tokio::select! {
        done = work(&team) => done,
        never = tell_of_reloads(global, &team) => never,
    };
    team.close().await;
    done
}

async fn tell_of_reloads(global: &Global, team: &Workforce) -> Done {
    let mut generation = 1;
    loop {
        generation = team.reloaded(generation).await;
        output::progress(format_args!("{DIM}Reloaded the files: generation {generation}.{DIM:#}"));
        global.mention(&team.diagnostics());
    }
}

pub(super) async fn serve(global: &Global, options: Options) -> Done {
    with_reloads(global, global.driving(Role::Node)?.stays_up(), async |team| {
        listen(global, team, &options.listen, SignIn::Command).await
    })
    .await
}

pub(super) async fn dev(global: &Global, options: DevOptions) -> Done {
    let mut builder = global.driving(Role::Node)?.watch();
    if let Some(millis) = options.poll {
        builder = builder.poll(Duration::from_millis(millis));
    }
    with_reloads(global, builder, async |team| listen(global, team, &options.serve.listen, SignIn::Link).await).await
}

pub(super) fn token(global: &Global) -> Done {
    let token = operator_token(&global.root, &global.builder().location()?)?;
    if global.json {
        output::json(&json!({"token": token}));
    } else {
        output::line(token);
    }
    Ok(Exit::Success)
}

pub(super) async fn mcp(global: &Global) -> Done {
    let stop = stop_signal();
    let work = async |team: &Workforce| {
        tokio::select! {
            served = serve_mcp_on_stdio(team) => served?,
            () = stop => {}
        }
        Ok(Exit::Success)
    };
    with_reloads(global, global.driving(Role::Command)?.watch(), work).await
}

async fn list_triggers(global: &Global, team: &Workforce, fires_schedules: bool) -> Result<(), Failure> {
    const MOST_SHOWN: usize = 20;
    let triggers = team.triggers().await?;
    for trigger in triggers.iter().take(MOST_SHOWN) {
        let [id, what, next, _] = super::triggers::row(trigger);
        output::progress(format_args!("{DIM}Trigger {}{DIM:#}", output::safe(&format!("{id} ({what}), {next}"))));
    }
    if !fires_schedules && triggers.iter().any(|trigger| trigger.schedule.is_some()) {
        let command = global.command("triggers fire WORKER/NAME");
        output::progress(format_args!("{DIM}`dev` fires no schedule. `{command}` starts one.{DIM:#}"));
    }
    Ok(())
}

async fn listen(global: &Global, team: &Workforce, given: &str, sign_in: SignIn) -> Done {
    let refused = |why: &dyn std::fmt::Display| {
        Failure::said(format_args!("cannot listen on {given}: {why}; --listen takes an address such as 127.0.0.1:8080"))
    };
    let spelt_out = if given.parse::<u16>().is_ok() { format!("127.0.0.1:{given}") } else { given.to_owned() };
    let mut addresses = tokio::net::lookup_host(spelt_out).await.map_err(|error| refused(&error))?;
    // Only `dev` gives a link, and someone who edits files wants no run that they did not ask for.
    let fires_schedules = sign_in == SignIn::Command;
    let server = Server::new(team).schedules(fires_schedules);
    list_triggers(global, team, fires_schedules).await?;
    let address = addresses.next().ok_or_else(|| refused(&"it has no address"))?;
    let listener = TcpListener::bind(address).await.map_err(|error| refused(&error))?;
    let url = format!("http://{}", listener.local_addr().map_err(|error| refused(&error))?);
    // A browser sends a fragment to no server, so the token stays out of every proxy's log.
    let link = format!("{url}/#token={}", utf8_percent_encode(&server.operator_token()?, NON_ALPHANUMERIC));

    let (stop, (stopping, asked_once)) = (stop_signal(), tokio::sync::oneshot::channel());
    let stop = async {
        // This is first polled when the routes are ready, so the address is announcement only once it answers.
        output::progress(format_args!("Listening on {BOLD}{url}{BOLD:#}"));
        let mut announcement = json!({"url": url});
        if sign_in == SignIn::Link {
            output::progress(format_args!("Open the console at {BOLD}{link}{BOLD:#}"));
            announcement["console"] = json!(link);
        } else {
            let command = global.command("token");
            output::progress(format_args!("{DIM}The console is there too. `{command}` prints the token.{DIM:#}"));
        }
        if global.json {
            output::verbatim(&format!("{announcement}\n"));
        }
        stop.await;
        drop(stopping.send(stop_signal()));
        output::progress("Stopping once the runs under way are done. Stop again to leave them for the next start.");
    };
    let asked_twice = async {
        match asked_once.await {
            Ok(again) => again.await,
            Err(_) => std::future::pending().await,
        }
    };
    tokio::select! {
        served = server.serve(listener, stop) => served?,
        () = asked_twice => {}
    }
    Ok(Exit::Success)
}
