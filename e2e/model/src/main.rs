//! Prints the server's URL, then serves until it is killed.

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let server = scripted_model::Server::start_on_loopback().await?;
    println!("{}", server.get_url());
    std::future::pending().await
}
