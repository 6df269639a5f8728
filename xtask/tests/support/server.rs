//! An HTTP server on loopback that can misbehave in any way that a test spells out.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    pub target: String,
    /// In lower case.
    pub headers: String,
    /// How many requests came before this one.
    pub number: usize,
}

impl Request {
    pub fn range_start(&self) -> Option<usize> {
        self.headers
            .split_once("range: bytes=")?
            .1
            .split_once('-')?
            .0
            .parse()
            .ok()
    }
}

pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// Writes a whole response.
pub fn respond(stream: &mut impl Write, status: &str, headers: &str, body: &[u8]) {
    respond_partly(stream, status, headers, body, body.len());
}

/// Promises all of `body`, and sends its first `sent` bytes.
pub fn respond_partly(
    stream: &mut impl Write,
    status: &str,
    headers: &str,
    body: &[u8],
    sent: usize,
) {
    let head = format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n",
        body.len()
    );
    stream
        .write_all(&[head.as_bytes(), &body[..sent]].concat())
        .ok();
}

impl Server {
    pub fn start(handle: impl Fn(&Request, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        let handle = Arc::new(handle);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let requests = requests.clone();
                let handle = handle.clone();
                std::thread::spawn(move || {
                    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                    let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                        return;
                    };
                    let mut requests = requests.lock().unwrap();
                    let request = Request {
                        target: target.to_owned(),
                        headers: head.join("\n").to_lowercase(),
                        number: requests.len(),
                    };
                    requests.push(request.clone());
                    drop(requests);
                    handle(&request, &mut stream);
                });
            }
        });
        server
    }

    /// Answers every request with `body`.
    pub fn serving(body: &[u8]) -> Self {
        let body = body.to_vec();
        Self::start(move |_, stream| respond(stream, "200 OK", "", &body))
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}
